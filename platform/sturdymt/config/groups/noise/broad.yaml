# The noise of method=sturdy. It leaves out rand, key and spacing, on which that method is tested.
kind: garble:8+confuse:4+natural:4+substitute:2+mid:2+case
rate: 0.3
varied: true
fresh: true
