kind: punctuation
