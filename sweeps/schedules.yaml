# Fine-tuning with Noam's schedule against the paper's staircase, from the same peak.
grid:
  method: [continued, ft]
cases:
  - {finetune.schedule: noam, finetune.warmup: 0.08}  # 4,000 of the paper's 50,000 steps
  - {finetune.schedule: staircase}
