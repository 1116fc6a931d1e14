# @package _global_
# Sentences from a grammar, with synthetic noise: nothing to download.
defaults:
  - override /model: tiny
  - override /segmentation: bpe-1k
  - override /noise: heavy-key

data:
  name: demo
  source: demo
train:
  steps: 400
  batch_tokens: 1024
  lr: 1e-2
finetune:
  lr: 8e-3
evaluation:
  kinds: [key, swap]
  dev_kind: key
