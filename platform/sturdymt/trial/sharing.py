"""A trial's folder and its copy in shared storage, which has the same layout."""

import uuid
from pathlib import Path

from sturdymt.files import remove, write_record, written_aside
from sturdymt.inference.card import CARD
from sturdymt.storage import Storage
from sturdymt.trial.folder import FORMAT, RECORD, Trial
from sturdymt.workspace import Workspace

_CARD = Path("model", CARD)  # sent last and removed first, so that it stands for a whole model


def prepare(trial: Trial, storage: Storage | None, force: bool) -> None:
    """Give the trial an identity, and make the workspace and the storage hold the same finished work."""
    # Scores without a model belong to one that was deleted.
    if force or (not trial.trained and (trial.folder / "scores").exists()):
        with Workspace(trial.home).lock(trial.key):
            remove(trial.folder)
    if storage:
        files = storage.files(trial.path)
        if force or (_CARD not in files and (trial.trained or _below("scores", files))):
            _remove(trial, storage, files)
        elif Path(RECORD) in files:
            _adopt(trial, storage)
    if not (trial.folder / RECORD).exists():
        write_record(trial.folder / RECORD, FORMAT, {"identity": uuid.uuid4().hex})
    if storage:
        push(trial, storage)


def is_stored(trial: Trial, storage: Storage) -> bool:
    return _CARD in storage.files(trial.path)


def pull(trial: Trial, storage: Storage, *parts: str) -> None:
    """Fetch the model, if there is one, and what is missing of the named folders."""
    files = storage.files(trial.path)
    with Workspace(trial.home).lock(f"pull-{trial.key}"):
        if _CARD in files and not trial.trained:
            with written_aside(trial.model) as aside:
                for file in _below("model", files):
                    storage.get(trial.path / file, aside / file.relative_to("model"))
        for file in (file for part in parts for file in _below(part, files)):
            if not (trial.folder / file).exists():
                storage.get(trial.path / file, trial.folder / file)


def push(trial: Trial, storage: Storage) -> None:
    """Send the record, the model and the scores that the storage lacks."""
    there, here = storage.files(trial.path), _local_files(trial)
    model = set() if _CARD in there else _below("model", here)  # all of it, over any that an earlier attempt left
    for file in sorted(model | ({Path(RECORD)} & here | _below("scores", here)) - there, key=_sending_order):
        storage.put(trial.folder / file, trial.path / file)
    if trial.trained:
        _remove(trial, storage, _below("checkpoints", there))


def push_checkpoint(trial: Trial, storage: Storage, file: Path) -> None:
    storage.put(file, trial.path / file.relative_to(trial.folder))
    _remove(trial, storage, _below("checkpoints", storage.files(trial.path)) - _local_files(trial))


def _adopt(trial: Trial, storage: Storage) -> None:
    """If both sides trained this model by themselves, the storage's is used, and the workspace's is moved aside."""
    theirs = Workspace(trial.home).private("incoming") / RECORD
    storage.get(trial.path / RECORD, theirs)
    record = trial.folder / RECORD
    if trial.trained and not (record.exists() and record.read_bytes() == theirs.read_bytes()):
        trial.folder.rename(trial.folder.with_name(f"{trial.folder.name}.replaced-{uuid.uuid4().hex[:6]}"))
    trial.folder.mkdir(parents=True, exist_ok=True)
    theirs.replace(record)
    pull(trial, storage, "scores")


def _remove(trial: Trial, storage: Storage, files: set[Path]) -> None:
    for file in sorted(files, key=lambda file: file != _CARD):
        storage.remove(trial.path / file)


def _sending_order(file: Path) -> tuple[bool, bool]:
    return file.parts[0] == "scores", file == _CARD


def _local_files(trial: Trial) -> set[Path]:
    found = (file.relative_to(trial.folder) for file in trial.folder.rglob("*") if file.is_file())
    return {file for file in found if not any(part.startswith(".") for part in file.parts)}


def _below(folder: str, files: set[Path]) -> set[Path]:
    return {file for file in files if file.parts[:1] == (folder,)}
