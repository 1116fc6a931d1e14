encoder_layers: 4
decoder_layers: 2
dim: 256
heads: 4
feed_forward: 1024
