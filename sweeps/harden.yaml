# Make a pretrained model stand noise. Training needs only source text: its targets are the model's own translations.
# For your own model and text, see docs/hardening.md.
settings:
  model: hf:google-t5/t5-small
  model.trains: encoder
  direction: en-de
  data: news
  data.dev_lines: 500
  data.targets: model
  noise.kind: garble:8+confuse:4+natural:8+case:2+punctuation
  noise.rate: 0.25
  finetune: {steps: 900, lr: 1e-3}
  evaluation: {kinds: [natural-unseen], rates: [0.2], real: [rocs-mt]}
grid:
  method: [baseline, sturdy]
