# Tables 2 to 5 of Passban, Saladi and Liu: 8 baselines and 24 fine-tuned models on WMT14.
# It is sized for cluster=8-gpus. docs/methods.md says which settings the paper leaves to Vaswani et al.
settings:
  data: wmt14
  model: base
  noise: natural
  noise.sentences: 0.5
  noise.whole_list: true
  segmentation.size: 37000
  segmentation.words: 48000
  train:
    steps: 100000
    batch_tokens: 32768  # 4,096 on each of 8 GPUs
    optimizer: adam
    schedule: noam
    lr: 7e-4
    warmup: 0.04
    clip: 0
    average: 5
    average_every: 0.015
    checkpoint_every: 1500
  finetune: {schedule: staircase, lr: 1e-3, warmup: 0, stairs: 10}  # for half as many steps
  decoding: {beam: 4, length_penalty: 0.6, precision: float32}
  evaluation: {kinds: [natural], dev_kind: natural, rates: [0.05, 0.1, 0.2, 0.3]}
grid:
  direction: [en-de, de-en]
cases:
  - {segmentation: [word, bpe, char], method: [baseline, ft, taft, cd, dcd]}
  - {model.architecture: convt, segmentation: char, method: baseline}
