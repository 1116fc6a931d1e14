"""Checkpoints: one safetensors file each, which any number of ranks can resume from."""

import json
import logging
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from sturdymt.files import remove, written_aside
from sturdymt.training.curve import Point
from sturdymt.training.engine import State
from sturdymt_models.errors import UserError

FORMAT = "1"
KEPT = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    """The step stands for the rest: the learning rate, the batch, its noise and its dropout all follow from it."""

    step: int
    state: State
    curve: list[Point]


class Checkpoints:
    def __init__(self, folder: Path, saved: Callable[[Path], None] | None = None) -> None:
        """`saved` hears of each new file, once the old ones are gone."""
        self._folder, self._saved = folder, saved

    def save(self, checkpoint: Checkpoint) -> None:
        tensors = {f"{key}/{name}": value for key, part in checkpoint.state.items() for name, value in part.items()}
        progress = json.dumps({"step": checkpoint.step, "curve": checkpoint.curve})
        path = self._folder / f"step-{checkpoint.step:09}.safetensors"
        with written_aside(path) as aside:
            save_file(tensors, aside, {"format": FORMAT, "progress": progress, "crc": _crc(checkpoint.state, progress)})
        for old in [file for file in self._newest_first() if file <= path][KEPT:]:
            old.unlink()
        if self._saved:
            self._saved(path)

    def clear(self) -> None:
        remove(self._folder)

    def latest(self) -> Checkpoint | None:
        """The newest one that is whole."""
        for path in self._newest_first():
            try:
                return _read(path)
            except (SafetensorError, ValueError, KeyError) as error:
                log.warning("Passing over the damaged checkpoint %s: %s", path, error)
        return None

    def _newest_first(self) -> list[Path]:
        return sorted(self._folder.glob("step-*.safetensors"), reverse=True)


def _read(path: Path) -> Checkpoint:
    state: State = {}
    with safe_open(path, "pt") as file:
        metadata = file.metadata() or {}
        if metadata["format"] != FORMAT:
            raise UserError(f"{path} has format {metadata['format']}; this release reads {FORMAT}. Upgrade SturdyMT.")
        for full_name in file.keys():  # noqa: SIM118 - it is not a mapping
            key, name = full_name.split("/")
            state.setdefault(key, {})[name] = file.get_tensor(full_name)
    if _crc(state, metadata["progress"]) != metadata["crc"]:
        raise ValueError("wrong checksum")
    return Checkpoint(state=state, **json.loads(metadata["progress"]))


def _crc(state: State, progress: str) -> str:
    crc = zlib.crc32(progress.encode())
    for key, part in sorted(state.items()):
        for name in sorted(part):
            crc = zlib.crc32(part[name].numpy().data, zlib.crc32(f"{key}/{name}".encode(), crc))
    return str(crc)
