kind: spacing
