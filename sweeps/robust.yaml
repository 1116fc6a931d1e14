# All seven methods at equal training time, and the control that tells what sturdy adds to its noise.
# No training sees rand, key, spacing or natural-unseen. A cost is a step's time over that of continued.
settings:
  data: multi30k
  train: {steps: 1000, momentum: 0.85}
  finetune: {steps: 2000, schedule: linear, lr: 8e-3, warmup: 0.03}
  evaluation: {kinds: [natural-unseen, rand, key, spacing], rates: [0.3], dev_rate: 0.3}
grid:
  direction: [de-en, en-de]
  seed: [1, 2, 3]
cases:
  - {method: [baseline, continued]}
  - {method: ft, noise: natural, finetune.cost: 1.02}
  - {method: taft, finetune.cost: 1.08}
  - {method: cd, finetune.cost: 1.1}
  - {method: dcd, finetune.cost: 1.3}
  - {method: ft, noise: broad, finetune.cost: 1.23}
  - {method: sturdy, finetune.cost: 1.2}
