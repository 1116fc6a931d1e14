# For the least GPU memory in training. ZeRO needs train.optimizer=adam.
nodes: 4
gpus: 8
zero: 3
offload: true
accumulation: 2
