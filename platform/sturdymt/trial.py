"""One model of a sweep, and the work of making it. The same code runs in a Ray worker and under `sturdy train`."""

import logging
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from sturdymt.config.schema import Config
from sturdymt.config.settings import Settings
from sturdymt.data.stages import ModelData
from sturdymt.environment import available_cores
from sturdymt.evaluation.grid import Grid
from sturdymt.files import read_record, remove, write_record
from sturdymt.training.curve import Point
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError

FORMAT = 1
REPORT_SECONDS = 1.0
BASELINE_FAILED = "Its baseline failed."

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Trial:
    key: str
    root: Path
    config: Config
    data: ModelData
    baseline: "Trial | None"
    chosen: Settings = field(default_factory=dict)  # the swept settings that tell it from the others

    @property
    def path(self) -> Path:
        """From the workspace's root."""
        return Path("runs", f"{self.config.method.name}-{self.config.direction}-{self.key}")

    @property
    def folder(self) -> Path:
        return self.root / self.path

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def grid(self) -> Grid:
        return Grid(self.root, self.config, self.data, self.folder)

    @property
    def label(self) -> str:
        return _label(self.config, self.chosen)

    @property
    def name(self) -> str:
        return trial_name(self.config, self.chosen)

    @property
    def trained(self) -> bool:
        return self.model.is_dir()

    @property
    def done(self) -> bool:
        return self.trained and not self.grid.missing()

    @property
    def identity(self) -> str:
        """Kept through interruptions, and new when the model is trained anew. It finds the model's MLflow run."""
        return read_record(self.folder / "trial.json", FORMAT)["identity"]

    def prepare(self, force: bool) -> None:
        """Scores without a model belong to one that was deleted."""
        if force or (not self.trained and (self.folder / "scores").exists()):
            with Workspace(self.root).lock(self.key):
                remove(self.folder)
        if not (self.folder / "trial.json").exists():
            write_record(self.folder / "trial.json", FORMAT, {"identity": uuid.uuid4().hex})


def trial_name(config: Config, chosen: Settings) -> str:
    return f"{_label(config, chosen)} ({config.data.name} {config.direction})"


def _label(config: Config, chosen: Settings) -> str:
    """A model's name within a table of one corpus and direction."""
    shown = {key: value for key, value in chosen.items() if key not in ("method", "data", "direction")}
    return " ".join([config.method.name, *(f"{key.removeprefix('method.')}={value}" for key, value in shown.items())])


class Update(NamedTuple):
    stage: str
    done: int
    total: int
    points: list[Point]  # those of the training curve that this process has not sent yet


class Listener(Protocol):
    def updated(self, trial: Trial, update: Update) -> None: ...

    def ended(self, trial: Trial, error: str | None) -> None: ...


def threads_for(config: Config, cores: int | None = None) -> int:
    """Fixed for a machine, whatever else the sweep holds: the order of floating-point sums depends on it."""
    return config.cluster.cpus or min(cores or available_cores(), 4)


def run_trial(trial: Trial, threads: int, send: Callable[[Update], None]) -> str | None:
    """Train and score whatever is not done yet. Returns the cause of a failure, which stops no other trial."""
    try:
        # Another sweep in this workspace may be making the same model.
        with Workspace(trial.root).lock(trial.key):
            if not trial.trained:
                _train(trial, threads, send)
            if not trial.done:
                trial.grid.complete(threads, lambda done, total: send(Update("scoring", done, total, [])))
    except Exception as error:
        log.exception("%s failed", trial.name)
        return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    return None


def _train(trial: Trial, threads: int, send: Callable[[Update], None]) -> None:
    send(Update("training", 0, trial.config.phase.steps, []))
    from sturdymt.training.fit import fit
    from sturdymt.training.hardware import tune_process

    sent, last = 0, 0.0

    def report(curve: list[Point]) -> None:
        nonlocal sent, last
        if time.monotonic() - last >= REPORT_SECONDS:
            send(Update("training", int(curve[-1]["step"]), trial.config.phase.steps, curve[sent:]))
            sent, last = len(curve), time.monotonic()

    tune_process(threads)
    Workspace(trial.root).allow_plugins()
    fit(trial.root, trial.config, trial.data, trial.baseline.model if trial.baseline else None, trial.folder, report)
