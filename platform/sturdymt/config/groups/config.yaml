# The corpus comes last, since it chooses a model and a recipe that suit its size.
defaults:
  - _self_
  - model: small
  - segmentation: bpe
  - noise: natural
  - method: baseline
  - corpus: learner
  - editor: full
  - cluster: local
  - data: demo

direction: de-en
seed: 1
train:
  steps: 1500
  batch_tokens: 2048
  optimizer: muon
  schedule: linear
  lr: 8e-3
  warmup: 0.05
finetune:
  schedule: staircase
  lr: 5e-3
  warmup: 0
  stairs: 5
evaluation:
  kinds: [natural, natural-unseen, swap, key]
  dev_kind: natural
