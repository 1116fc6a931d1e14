gpus: 8
