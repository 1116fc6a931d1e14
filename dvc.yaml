# Text goes to data/ and models to runs/, named by a hash of their inputs and shared with `sturdy sweep`.
# Each folder in data/ has its own .dvc file. The files in pipeline/ list the folders that a stage gave.
stages:
  inputs:
    desc: Hash what DVC cannot see from here - corpus files anywhere on disk, composed presets, and code.
    cmd: sturdy stage inputs
    always_changed: true
    params:
      - params.yaml:
    outs:
      - pipeline/inputs: {cache: false}
  corpus:
    desc: Read, normalise and filter the parallel text.
    cmd: sturdy stage corpus
    deps: [pipeline/inputs/corpus.json]
    outs:
      - pipeline/corpus.json: {cache: false}
  vocabulary:
    desc: Learn the vocabularies and segment the training text.
    cmd: sturdy stage vocabulary
    deps: [pipeline/inputs/vocabulary.json, pipeline/corpus.json]
    outs:
      - pipeline/vocabulary.json: {cache: false}
  noise:
    desc: Split the error list, and freeze the noisy training, dev and test sets.
    cmd: sturdy stage noise
    deps: [pipeline/inputs/noise.json, pipeline/vocabulary.json]
    outs:
      - pipeline/noise.json: {cache: false}
  sweep:
    desc: Train and score the models with Ray Tune and DeepSpeed, log them to MLflow, and write the report.
    cmd: sturdy stage sweep
    always_changed: true  # it takes seconds to see that runs/ and MLflow have everything
    deps: [pipeline/noise.json, sweeps]
    outs:
      - reports/${sweep}/results.csv: {cache: false}
      - reports/${sweep}/tables.md: {cache: false}
    metrics:
      - reports/${sweep}/metrics.json: {cache: false}
