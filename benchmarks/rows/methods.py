"""What each method, segmentation and fresh noise costs in the training loop, against the baseline.

The differences are smaller than a machine's drift, so all take turns in one process, a step at a time, on the same
pairs. A token is one that the translation loss reads or emits, so noise's extra pieces and TAFT's corrections count.
"""

import os
import time
from collections import Counter
from pathlib import Path
from random import Random

from benchmarks.machine import THREADS
from benchmarks.timing import Figures
from benchmarks.workload import mirrored, multi30k, news, planned, training_only
from sturdymt.data.stream import Stream
from sturdymt.training.fit import set_up
from sturdymt.training.hardware import tune_process
from sturdymt.training.loop import preview, take_step
from sturdymt_models.architectures.networks import make_network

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


class Contender:
    def __init__(self, settings: list[str]) -> None:
        trial = planned(*settings)
        self._config, self._stream = trial.config, Stream(trial.root, trial.config, trial.data)
        self._objective, self.engine = set_up(trial.config, make_network(trial.config.model, *self._stream.sides.sizes))
        started = time.perf_counter()
        preview(self.engine, self._objective, self._stream, trial.config)
        self._preview_share = (time.perf_counter() - started) / trial.config.phase.steps

    def step(self, step: int) -> dict[str, float]:
        started = time.perf_counter()
        targets = float(take_step(self.engine, self._objective, self._stream, 1, step, rate=1e-3)["tokens"])
        seconds, batch = time.perf_counter() - started + self._preview_share, self._stream.part(step - 1, 0, 1)
        tokens = len(batch.source.values) + len(batch) + self._objective.counts(batch)["translation"]
        return {"seconds": seconds, "tokens": tokens, "targets": targets}


def measure(rounds: int) -> Figures:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    tune_process(THREADS)
    texts = {
        "multi30k": (multi30k() / "train.de", multi30k() / "train.en"),
        "newstest2014": (news("de"), news("en")),
        "wmt24": (mirrored("wmt24/en-de.refA.txt"), mirrored("wmt24/source.en")),
    }
    return {"corpora": {name: _costs(*files, rounds) for name, files in texts.items()}}


def _costs(source: Path, target: Path, rounds: int) -> Figures:
    contenders = {name: Contender([*training_only(source, target), *own]) for name, own in VARIANTS.items()}
    order = Random(0)  # whoever goes first builds the kernels for that batch's shapes
    steps = [
        {name: contenders[name].step(step) for name in order.sample(list(contenders), len(contenders))}
        for step in range(1, WARM_UP + rounds * STEPS + 1)
    ][WARM_UP:]
    for contender in contenders.values():
        contender.engine.close()
    totals = {name: sum((Counter(step[name]) for step in steps), Counter[str]()) for name in contenders}
    base = totals["baseline"]
    return {
        name: {
            "target_tokens_per_second": own["targets"] / own["seconds"],
            "cost_per_step": own["seconds"] / base["seconds"],
            "cost_per_token": own["seconds"] / own["tokens"] / (base["seconds"] / base["tokens"]),
        }
        for name, own in totals.items()
    }
