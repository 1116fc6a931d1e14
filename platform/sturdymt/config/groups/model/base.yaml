# The paper's: Vaswani et al.'s base model, with two layers moved from the decoder to the encoder.
encoder_layers: 8
decoder_layers: 4
dim: 512
heads: 8
feed_forward: 2048
norm: post
