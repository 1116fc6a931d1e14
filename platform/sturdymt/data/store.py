"""The workspace's data: folders that are named by a hash of their inputs, made once, and tracked by DVC."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sturdymt.data.versioning import dvc_file, track
from sturdymt.files import digest, file_md5, read_record, write_record, written_aside
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError

FORMAT = 1
_MANIFEST = "manifest.json"

Summary = dict[str, Any]


class NotMade(Exception):
    """A store that only looks has no such folder."""


@dataclass(frozen=True)
class Stored:
    path: Path  # from the workspace's root
    md5: dict[str, str]  # by file name. A key holds the hashes of just those files that its stage reads.
    summary: Summary


class Store:
    def __init__(self, root: Path, made: Callable[[Stored], None] | None) -> None:
        """`made` hears of each new folder. Without it, the store makes nothing."""
        self.root = root
        self.used: dict[Path, Stored] = {}
        self._made = made
        self._hashes: dict[Path, str] = {}

    def source_md5(self, path: Path) -> str:
        if path not in self._hashes:
            self._hashes[path] = file_md5(path)
        return self._hashes[path]

    def get(self, name: str, inputs: dict[str, Any], build: Callable[[Path], Summary]) -> Stored:
        """`inputs` must hold everything that can change what `build` writes, its code's version included."""
        path = Path("data", f"{name}-{digest(inputs)}")
        if path not in self.used:
            self.used[path] = self._intact(path) or self._build(path, inputs, build)
        return self.used[path]

    def _intact(self, path: Path) -> Stored | None:
        folder = self.root / path
        try:
            manifest = read_record(folder / _MANIFEST, FORMAT)
            whole = all(file_md5(folder / name) == md5 for name, md5 in manifest["md5"].items())
        except (FileNotFoundError, UserError):
            return None
        return Stored(path, manifest["md5"], manifest["summary"]) if whole else None

    def _build(self, path: Path, inputs: dict[str, Any], build: Callable[[Path], Summary]) -> Stored:
        if self._made is None:
            raise NotMade(path)
        with written_aside(self.root / path) as folder:
            folder.mkdir()
            summary = build(folder)
            md5 = {file.name: file_md5(file) for file in sorted(folder.iterdir())}
            write_record(folder / _MANIFEST, FORMAT, {"inputs": inputs, "md5": md5, "summary": summary})
            dvc_file(self.root / path).unlink(missing_ok=True)
        stored = Stored(path, md5, summary)
        self._made(stored)
        return stored


@contextmanager
def open_store(workspace: Workspace, made: Callable[[Stored], None]) -> Iterator[Store]:
    """A store that makes what is missing. On leaving, DVC tracks all that it handed out."""
    with workspace.lock("data"):
        store = Store(workspace.root, made)
        yield store
        if untracked := [path for path in store.used if not dvc_file(workspace.root / path).exists()]:
            track(workspace.root, untracked)
