"""Where workers run: beside the workspace, or on a cluster's nodes, which share nothing but the storage."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import ray
from filelock import FileLock, Timeout
from ray._private.state import state

from sturdymt.data import versioning
from sturdymt.storage import Storage
from sturdymt.sweep.placement import Machine
from sturdymt.trial import sharing
from sturdymt.trial.folder import Trial
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError

UNLIMITED = 1000  # nodes of a group that an autoscaler may grow without bound


@dataclass(frozen=True)
class Site:
    storage: Storage | None
    hashes: dict[str, str]  # DVC's, of each data folder
    on_cluster: bool

    def trained(self, trial: Trial) -> bool:
        return sharing.is_stored(trial, self.storage) if self.storage else trial.trained

    @contextmanager
    def reach(self, trial: Trial) -> Iterator[Trial]:
        """The trial as this process sees it. A node keeps its data for later trials, and nothing else."""
        if not self.on_cluster:
            yield trial
            return
        assert self.storage
        root = _node_folder()
        wanted = {stored.path: self.hashes[stored.path.as_posix()] for _, stored in trial.data.by_use()}
        try:
            with Workspace(root).lock("data"):
                versioning.pull(root, wanted, self.storage.dvc_remote)
        except UserError as error:  # a transfer is worth another attempt
            raise OSError(f"This node could not pull the data from {self.storage.url}. {error}") from error
        with _scratch(root) as home:
            baseline = trial.baseline and replace(trial.baseline, root=root, home=home)
            yield replace(trial, root=root, home=home, baseline=baseline)


def machines() -> list[Machine]:
    """What the cluster can ever have: its autoscaler's limits, or else its live nodes."""
    if (config := state.get_cluster_config()) and config.node_group_configs:
        groups = [(g.resources, g.max_count if g.max_count >= 0 else UNLIMITED) for g in config.node_group_configs]
    else:
        groups = [(node["Resources"], 1) for node in ray.nodes() if node["Alive"]]
    shapes: Counter[tuple[int, int]] = Counter()
    for resources, count in groups:
        shapes[int(resources.get("CPU", 0)), int(resources.get("GPU", 0))] += count
    return [Machine(*shape, count) for shape, count in shapes.items()]


@contextmanager
def _scratch(root: Path) -> Iterator[Path]:
    """Ray kills the ranks that outlive a failure, so whoever comes next removes the folders that nobody holds."""
    node = Workspace(root)
    with node.lock("scratch"):
        for folder in root.glob("trial-*"):
            with suppress(Timeout), FileLock(folder / "held", blocking=False):
                shutil.rmtree(folder, ignore_errors=True)
        home = Path(tempfile.mkdtemp(dir=root, prefix="trial-"))
        held = FileLock(home / "held").acquire()
    with held:
        try:
            yield home
        finally:
            shutil.rmtree(home, ignore_errors=True)


def _node_folder() -> Path:
    folder = Path(tempfile.gettempdir(), f"sturdymt-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise UserError(f"{folder} belongs to another user. Start Ray with another TMPDIR.")
    return folder
