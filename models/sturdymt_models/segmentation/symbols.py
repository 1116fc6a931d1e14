"""The reserved token ids. No text is ever segmented into one of them."""

UNK = 0
BOS = 1
EOS = 2
END = 3  # closes TAFT's corrections
DENOISE = 4  # starts DCD's denoising channel

NEVER_OUTPUT = (UNK, BOS, END, DENOISE)
