kind: garble
