encoder_layers: 3
decoder_layers: 2
dim: 128
heads: 4
feed_forward: 512
