# The recipe for model=hf:NAME. It replaces the corpus's, whose rates would ruin a trained model.
train.optimizer: adam
train.label_smoothing: 0
train.batch_tokens: 1024
train.checkpoint_every: 500
finetune: {steps: 1000, schedule: linear, lr: 2e-4, warmup: 0.03}
