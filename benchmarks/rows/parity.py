"""Whether speed costs BLEU: the tuned path against plain fp32 at equal steps, and each decoder against fp32 in torch.

Nothing here is timed. Each round has another seed.
"""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.environments import sturdy
from benchmarks.machine import THREADS
from benchmarks.scripted import own_scores
from benchmarks.timing import Figures
from benchmarks.workload import MULTI30K, QUICK, decoded_model, multi30k, planned, workspace
from sturdymt.data.reader import read_lines
from sturdymt.evaluation.metrics import Scorer

PATHS = {"plain": ["method._target_=plain.Plain", "cluster.precision=fp32"], "tuned": []}
DECODERS = {
    "torch float32": ["--decoder", "torch", "--precision", "float32"],
    "torch bfloat16": ["--decoder", "torch", "--precision", "bfloat16"],
    "default": [],
}


def measure(rounds: int) -> Figures:
    shutil.copy(Path(__file__).parents[1] / "plain.py", workspace())
    common = [*MULTI30K, *QUICK, "model.dropout=0.1", "cluster.cpus=1"]
    runs = {(path, seed): [*common, *PATHS[path], f"seed={seed}"] for path in PATHS for seed in range(1, rounds + 1)}
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda settings: sturdy(workspace(), "train", *settings), runs.values()))
    bleu = {run: own_scores(planned(*settings))["test clean 0"] for run, settings in runs.items()}
    training = {path: _summary([score for (own, _), score in bleu.items() if own == path]) for path in PATHS}
    return {"training": training, "decoding": _decoders()}


def _summary(scores: list[float]) -> Figures:
    return {"test_bleu": scores, "mean": fmean(scores), "deviation": stdev(scores) if len(scores) > 1 else None}


def _decoders() -> Figures:
    scorer, source = Scorer([list(read_lines(multi30k() / "test.en"))], "en"), multi30k() / "test.de"
    return {
        name: scorer.score(sturdy(workspace(), "translate", decoded_model(), source, *options).lines).bleu
        for name, options in DECODERS.items()
    }
