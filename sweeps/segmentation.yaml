# Should the source be words, BPE or characters, or go through ConvT's character CNN? The paper's Table 2.
grid:
  method: [baseline, ft]
cases:
  - segmentation: [word, bpe, char]
  - {model.architecture: convt, segmentation: char}
