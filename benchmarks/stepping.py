"""The training loop's steps in this process, with no tracking, Ray or checkpoints around them."""

import os
import time

from benchmarks.machine import THREADS
from sturdymt.data.stream import Stream
from sturdymt.training.fit import set_up
from sturdymt.training.hardware import tune_process
from sturdymt.training.loop import preview, take_step
from sturdymt.trial.folder import Trial
from sturdymt_models.architectures.networks import make_network


class Stepper:
    def __init__(self, trial: Trial) -> None:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        tune_process(THREADS)
        config = trial.config
        # A stream reads ahead, so counting tokens on the timed one would do its work for it.
        self._stream, self._counted = (Stream(trial.root, config, trial.data) for _ in range(2))
        self._objective, self.engine = set_up(config, make_network(config.model, *self._stream.sides.sizes))
        started = time.perf_counter()
        preview(self.engine, self._objective, self._stream, config)
        self._preview_share = (time.perf_counter() - started) / config.phase.steps

    def step(self, step: int) -> dict[str, float]:
        """`tokens` are those that the translation loss reads or emits, and `targets` those of the plain target."""
        started = time.perf_counter()
        targets = float(take_step(self.engine, self._objective, self._stream, 1, step, rate=1e-3)["tokens"])
        seconds, batch = time.perf_counter() - started + self._preview_share, self._counted.part(step - 1, 0, 1)
        tokens = len(batch.source.values) + len(batch) + self._objective.counts(batch)["translation"]
        return {"seconds": seconds, "tokens": tokens, "targets": targets}
