"""The reserved token ids. No text is segmented into one, except that a word outside the vocabulary is UNK."""

UNK = 0
BOS = 1
EOS = 2
END = 3  # closes TAFT's corrections
DENOISE = 4  # starts DCD's denoising channel
SPELT = ("<unk>", "<s>", "</s>", "<end>", "<denoise>")

SPACE = 5  # among characters only, where it opens each word

NEVER_OUTPUT = (UNK, BOS, END, DENOISE)
