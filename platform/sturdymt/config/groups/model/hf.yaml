# What model=hf:NAME stands for.
architecture: hf
dropout: 0
