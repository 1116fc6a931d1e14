# Four small models on each GPU.
gpus: 0.25
