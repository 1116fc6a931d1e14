kind: mid
