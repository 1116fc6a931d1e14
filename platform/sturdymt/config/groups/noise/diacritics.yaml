kind: diacritics
