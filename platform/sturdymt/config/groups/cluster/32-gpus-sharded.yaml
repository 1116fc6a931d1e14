# For a model too large for one GPU. ZeRO needs train.optimizer=adam.
nodes: 4
gpus: 8
zero: 3
offload: true
accumulation: 2
