kind: swap
