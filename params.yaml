# The sweep in sweeps/ that `dvc repro` runs.
sweep: methods

# Settings for `dvc repro`, `sturdy sweep` and `sturdy train`. A sweep's file and the command line override them.
data: demo  # demo (synthetic, no download), multi30k, or files
direction: de-en
seed: 1

# For a corpus of your own in corpus/train.de, corpus/train.en and so on, replace `data: demo` with:
# data: files
# data.train: corpus/train
# data.dev: corpus/dev
# data.test: corpus/test
