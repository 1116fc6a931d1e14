# Fine-tuning with Noam's schedule against a staircase, from the same peak. The paper's has finetune.stairs=10.
grid:
  method: [continued, ft]
cases:
  - {finetune.schedule: noam, finetune.warmup: 0.08}  # 4,000 of the paper's 50,000 steps
  - {finetune.schedule: staircase}
