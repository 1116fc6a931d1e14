kind: substitute
