kind: key
rate: 0.15
