# @package _global_
# Sentences from a grammar, with synthetic noise: nothing to download.
defaults:
  - override /model: tiny
  - override /noise: key

data:
  name: demo
  source: demo
segmentation:
  size: 1000
noise:
  rate: 0.15
train:
  steps: 400
  batch_tokens: 1024
  lr: 1e-2
finetune:
  lr: 8e-3
evaluation:
  kinds: [key, swap]
  dev_kind: key
