"""Training and scoring one trial. The same code runs under `sturdy train`, in a Tune actor and on a worker group."""

import logging
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Protocol

from sturdymt.storage import Storage
from sturdymt.training.curve import Point
from sturdymt.training.noise_models import count_noise, fit_editor
from sturdymt.trial import sharing
from sturdymt.trial.folder import Trial
from sturdymt.trial.rungs import Rung, read_rung, write_rung
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError
from sturdymt_models.segmentation.sides import Sides

REPORT_SECONDS = 1.0
BASELINE_FAILED = "Its baseline failed."

log = logging.getLogger(__name__)


class Update(NamedTuple):
    stage: str
    done: int
    total: int
    points: list[Point]  # those of the training curve that this process has not sent yet


Send = Callable[[Update], None]


class Listener(Protocol):
    def updated(self, trial: Trial, update: Update) -> None: ...

    def ended(self, trial: Trial, error: str | None) -> None: ...

    def stopped(self, trial: Trial, step: int, bleu: float) -> None: ...


def work_on(
    trial: Trial, storage: Storage | None, threads: int, send: Send, until: int | None = None, rank: int = 0
) -> None:
    """Do what is not done yet, or with `until`, train to that step and score the rung there.

    The caller has claimed the trial. A `UserError` means that a retry would not help.
    """
    if trial.config.cluster.gpus == 0:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    try:
        if storage:
            sharing.pull(trial, storage, *((*sharing.RESULTS, "checkpoints") if rank == 0 else ()))
        if not trial.trained and not trial.config.steps:
            if rank == 0 and trial.config.learns_noise:
                count_noise(trial.root, trial.config, trial.data, trial.model)
            elif rank == 0:
                _save(trial, None, {}, {"hardware": {}, "curve": []})
        elif not trial.trained:
            _train(trial, storage, threads, send, until, rank)
        if rank == 0 and trial.trained:
            _score(trial, storage, threads, send)
    except Exception as error:
        log.exception("%s failed", trial.name)
        text = str(error).lower()
        if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
            raise UserError("It ran out of memory. Raise cluster.accumulation, or use more ranks.") from error
        if "no space left on device" in text or "disk quota exceeded" in text:
            raise UserError("The disk is full. Free some space, and it goes on from its last checkpoint.") from error
        raise


def _train(trial: Trial, storage: Storage | None, threads: int, send: Send, until: int | None, rank: int) -> None:
    from sturdymt.data.stream import Stream
    from sturdymt.inference.weights import load_network
    from sturdymt.training.checkpoints import Checkpoints
    from sturdymt.training.fit import fit
    from sturdymt.training.hardware import release_gpu, tune_process

    sent, last = 0, 0.0

    def report(curve: list[Point]) -> None:
        nonlocal sent, last
        if time.monotonic() - last >= REPORT_SECONDS or curve[-1]["step"] == until:
            send(Update("training", int(curve[-1]["step"]), trial.config.phase.steps, curve[sent:]))
            sent, last = len(curve), time.monotonic()

    if storage and trial.baseline:
        sharing.pull(trial.baseline, storage)
    tune_process(threads)
    Workspace(trial.root).allow_plugins()
    saved = partial(sharing.push_checkpoint, trial, storage) if storage else None
    checkpoints = Checkpoints(trial.folder / "checkpoints", saved)
    if trial.config.learns_noise:
        fit_editor(trial.root, trial.config, trial.data, checkpoints, report, trial.model if rank == 0 else None)
        if rank == 0:
            checkpoints.clear()
        return
    stream = Stream(trial.root, trial.config, trial.data)
    baseline = load_network(trial.baseline.model, trial.config.model) if trial.baseline else None
    release_gpu()  # of an earlier trial that failed in this process
    trained = fit(trial.config, stream, baseline, checkpoints, report, until)
    del baseline
    release_gpu()  # CTranslate2 cannot use what torch has cached
    if rank == 0 and until is None:
        _save(trial, stream.sides, *trained)
        checkpoints.clear()
    elif rank == 0 and until and not read_rung(trial, until):  # another sweep may have been here first
        bleu = None
        if trained.record["curve"][-1]["step"] == until:
            with TemporaryDirectory() as scratch:
                so_far = replace(trial, home=Path(scratch))
                _save(so_far, stream.sides, *trained)
                grid = so_far.grid
                grid.complete([grid.noisy_dev], threads, partial(_scoring, send))
                bleu = grid.score(grid.noisy_dev).bleu
        write_rung(trial, until, Rung(bleu), storage)


def _save(trial: Trial, sides: Sides | None, weights: dict[str, Any], record: dict[str, Any]) -> None:
    from sturdymt.inference.pretrained import save_pretrained
    from sturdymt.inference.weights import save_model

    if trial.data.pretrained:
        save_pretrained(trial.model, trial.config, trial.root / trial.data.pretrained.path, weights, record)
    elif sides:
        save_model(trial.model, trial.config, sides, weights, record)


def _score(trial: Trial, storage: Storage | None, threads: int, send: Send) -> None:
    if storage:
        sharing.push(trial, storage)  # so that a node lost while scoring costs no training
    if not trial.done:
        if missing := trial.grid.missing():
            trial.grid.complete(missing, threads, partial(_scoring, send))
        if trial.real.missing():
            trial.real.complete(threads, partial(_scoring, send))
        trial.own.complete()
        trial.generation.complete(partial(_scoring, send))
        if storage:
            sharing.push(trial, storage)


def _scoring(send: Send, done: int, total: int) -> None:
    send(Update("scoring", done, total, []))
