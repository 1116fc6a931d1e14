nodes: 2
gpus: 0
