kind: insert
