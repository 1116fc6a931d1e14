# One rank for each model, on this machine.
zero: 0
