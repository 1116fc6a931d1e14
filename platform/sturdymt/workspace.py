"""The folder that holds a user's settings, data, models and reports."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock

from sturdymt_models.errors import UserError


@dataclass(frozen=True)
class Workspace:
    root: Path

    def __post_init__(self) -> None:
        if {"{", "}"} & {*str(self.root)}:
            raise UserError(f"DVC cannot work under a path with braces, such as {self.root}. Rename the folder.")

    @classmethod
    def find(cls) -> Self:
        if root := _root_above(Path.cwd()):
            return cls(root)
        raise UserError(f"{Path.cwd()} is not in a workspace. Make one with `sturdy init DIR`, then work in DIR.")

    @classmethod
    def nearest(cls, place: Path | None = None) -> Self:
        """For what needs no DVC. Outside a workspace, the current folder stands in for one."""
        return cls((place and _root_above(place)) or _root_above(Path.cwd()) or Path.cwd())

    @classmethod
    def with_runs(cls) -> Self:
        return cls.nearest() if Path("mlflow.db").is_file() else cls.find()

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def sweeps(self) -> Path:
        return self.root / "sweeps"

    @property
    def presets(self) -> Path:
        return self.root / "conf"

    def report(self, name: str) -> Path:
        return self.root / "reports" / name

    def allow_plugins(self) -> None:
        """Let a `_target_` name a module in the workspace. Installed packages come first."""
        if str(self.root) not in sys.path:
            sys.path.append(str(self.root))

    def private(self, name: str) -> Path:
        """A folder for logs, locks and other files that are no result."""
        folder = self.root / ".sturdy" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def lock(self, name: str) -> FileLock:
        """The system releases it when its process dies."""
        return FileLock(self.private("locks") / name, thread_local=False)

    def git_state(self) -> tuple[str, bool] | None:
        """The commit, and whether tracked files differ from it. None before the first commit."""

        def git(*arguments: str) -> subprocess.CompletedProcess[str]:
            return subprocess.run(["git", *arguments], cwd=self.root, capture_output=True, text=True, check=False)

        if not shutil.which("git") or (head := git("rev-parse", "--verify", "HEAD")).returncode:
            return None
        return head.stdout.strip(), bool(git("status", "--porcelain", "--untracked-files=no").stdout)


def _root_above(place: Path) -> Path | None:
    folders = (place, *place.parents)
    return next((each for each in folders if (each / ".dvc").is_dir() and (each / "params.yaml").is_file()), None)
