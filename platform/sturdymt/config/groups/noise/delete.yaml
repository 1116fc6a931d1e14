kind: delete
