kind: natural-unseen
