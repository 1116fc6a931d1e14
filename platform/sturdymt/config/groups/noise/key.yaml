kind: key
