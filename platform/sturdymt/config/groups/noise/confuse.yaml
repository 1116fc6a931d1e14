kind: confuse
