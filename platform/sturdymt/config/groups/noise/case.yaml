kind: case
