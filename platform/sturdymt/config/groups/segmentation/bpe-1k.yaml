name: bpe
size: 1000
