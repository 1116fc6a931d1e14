# With 12 layers in all, does a deeper encoder stand more noise? The paper chose 8-4.
grid:
  method: [baseline, ft]
cases:
  - {model.encoder_layers: 6, model.decoder_layers: 6}
  - {model.encoder_layers: 8, model.decoder_layers: 4}
  - {model.encoder_layers: 10, model.decoder_layers: 2}
