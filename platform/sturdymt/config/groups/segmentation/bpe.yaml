name: bpe
size: 8000
