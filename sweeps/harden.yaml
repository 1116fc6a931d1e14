# Make a pretrained model stand noise. For your own: model=hf:NAME data=files data.train=FILE evaluation.real=[]
# Training needs only source text: its targets are the model's own translations.
settings:
  model: hf:google-t5/t5-small
  direction: en-de
  data: news
  data.targets: model
  evaluation: {kinds: [natural-unseen], rates: [0.2], real: [rocs-mt]}
grid:
  method: [baseline, ft]
