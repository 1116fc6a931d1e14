nodes: 4
gpus: 8
