"""What each method, segmentation and fresh noise costs in the training loop, against the baseline.

The differences are smaller than a machine's drift, so all take turns in one process, a step at a time, on the same
pairs. A token is one that the translation loss reads or emits, so noise's extra pieces and TAFT's corrections count.
"""

from pathlib import Path
from random import Random

import numpy as np

from benchmarks.stepping import Stepper
from benchmarks.timing import Figures
from benchmarks.workload import mirrored, multi30k, news, planned, training_only

WARM_UP, STEPS = 16, 16  # the steps are for each round. Fresh noise is made for 16 at once.
VARIANTS = {
    "baseline": ["method=continued"],  # the baseline's objective and text, on the batches of the others
    "ft": ["method=ft"],
    "taft": ["method=taft"],
    "cd": ["method=cd"],
    "dcd": ["method=dcd"],
    "ft fresh": ["method=ft", "noise.fresh=true"],
    "mix": ["method=ft", "noise=mix", "noise.fresh=false"],
    "mix fresh": ["method=ft", "noise=mix"],
    "word": ["method=continued", "segmentation=word"],
    "char": ["method=continued", "segmentation=char"],
    "convt": ["method=continued", "model.architecture=convt"],
}
OWN_UNITS = ("word", "char", "convt")  # their tokens are not the baseline's, so only their steps compare


def measure(rounds: int) -> Figures:
    texts = {
        "multi30k": (multi30k() / "train.de", multi30k() / "train.en"),
        "newstest2014": (news("de"), news("en")),
        "wmt24": (mirrored("wmt24/en-de.refA.txt"), mirrored("wmt24/source.en")),
    }
    return {"corpora": {name: _costs(*files, rounds) for name, files in texts.items()}}


def _costs(source: Path, target: Path, rounds: int) -> Figures:
    contenders = {name: Stepper(planned(*training_only(source, target), *own)) for name, own in VARIANTS.items()}
    order = Random(0)  # whoever goes first builds the kernels for that batch's shapes
    steps = [
        {name: contenders[name].step(step) for name in order.sample(list(contenders), len(contenders))}
        for step in range(1, WARM_UP + rounds * STEPS + 1)
    ][WARM_UP:]
    for contender in contenders.values():
        contender.engine.close()
    return {name: _cost(steps, name) for name in contenders}


def _cost(steps: list[dict[str, dict[str, float]]], name: str) -> Figures:
    """The interval is a 95% bootstrap over the steps."""
    own, base = ({key: np.array([s[n][key] for s in steps]) for key in steps[0][n]} for n in (name, "baseline"))
    picks = np.random.default_rng(0).integers(len(steps), size=(1000, len(steps)))
    resampled = own["seconds"][picks].sum(1) / base["seconds"][picks].sum(1)
    per_step, tokens = own["seconds"].sum() / base["seconds"].sum(), own["tokens"].sum() / base["tokens"].sum()
    return {
        "target_tokens_per_second": own["targets"].sum() / own["seconds"].sum(),
        "cost_per_step": per_step,
        "interval": np.quantile(resampled, [0.025, 0.975]).tolist(),
        "cost_per_token": None if name in OWN_UNITS else per_step / tokens,
    }
