"""Seconds from raw text to 35 BLEU on Multi30k De→En. Each round has another seed.

Each side has the shortest recipe that we found to reach it on dev. The test score is only reported.
"""

from itertools import count

from benchmarks.environments import sturdy
from benchmarks.scripted import eole_phase, eole_train, own_scores, score_directly
from benchmarks.timing import OURS, Figures, compare
from benchmarks.workload import MULTI30K, QUICK, multi30k, new_workspace, planned, scratch

GOAL = 35
EOLE_MODEL = {"dim": 128, "heads": 2, "feed_forward": 384, "encoder_layers": 2, "decoder_layers": 2}


def measure(rounds: int) -> Figures:
    our_seeds, their_seeds = count(1), count(1)
    found = compare({OURS: lambda: _ours(next(our_seeds)), "eole": lambda: _eole(next(their_seeds))}, rounds)
    short = [side for side, figures in found["medians"].items() if figures["dev_bleu"] < GOAL]
    return found | ({"ratio": None, "unmeasured": f"Short of {GOAL} on dev: {', '.join(short)}."} if short else {})


def _ours(seed: int) -> Figures:
    settings = [*MULTI30K, *QUICK, f"seed={seed}"]
    with new_workspace() as folder:
        done = sturdy(folder, "train", *settings)
        bleu = own_scores(planned(*settings, root=folder))
    return done.figures() | {"dev_bleu": bleu["dev clean 0"], "test_bleu": bleu["test clean 0"]}


def _eole(seed: int) -> Figures:
    phase = eole_phase("model", multi30k() / "train.de", steps=1650, batch_size=1200, rate=5e-3, dropout=0.0)
    phase["training"]["label_smoothing"] = 0.2
    like = planned(*MULTI30K, *QUICK)
    with scratch() as folder:
        trained = eole_train(folder, EOLE_MODEL, 4000, [phase], seed)
        scored, bleu = score_directly(folder, [folder / "model-ct2"], folder / "sentencepiece.model", like, False)
    return (trained + scored).figures() | {"dev_bleu": bleu["dev clean 0"][0], "test_bleu": bleu["test clean 0"][0]}
