"""A model's noisy dev BLEU part-way through its training, by which early stopping decides."""

from dataclasses import asdict, dataclass
from pathlib import Path

from sturdymt.files import read_record, write_record
from sturdymt.storage import Storage
from sturdymt.trial.folder import FORMAT, Trial

FOLDER = "rungs"


@dataclass(frozen=True)
class Rung:
    bleu: float | None  # None if training had passed this step before its score was wanted
    judged: float | None = None  # when a sweep first compared it with the others


def read_rung(trial: Trial, step: int) -> Rung | None:
    file = trial.folder / _file(trial, step)
    return Rung(**read_record(file, FORMAT)) if file.exists() else None


def write_rung(trial: Trial, step: int, rung: Rung, storage: Storage | None) -> None:
    file = _file(trial, step)
    write_record(trial.folder / file, FORMAT, asdict(rung))
    if storage:
        storage.put(trial.folder / file, trial.path / file)


def _file(trial: Trial, step: int) -> Path:
    return Path(FOLDER, f"{step}-{trial.grid.name(trial.grid.noisy_dev)}.json")
