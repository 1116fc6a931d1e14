# One rank for each model, with a GPU if there is one.
nodes: 1
