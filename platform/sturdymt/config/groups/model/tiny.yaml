encoder_layers: 2
decoder_layers: 1
dim: 64
heads: 2
feed_forward: 256
dropout: 0.0
