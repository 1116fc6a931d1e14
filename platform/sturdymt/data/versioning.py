"""DVC: the repository, and a `.dvc` file beside each stored folder."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from sturdymt.config.settings import read_yaml
from sturdymt_models.errors import UserError


def initialise(root: Path) -> None:
    """Make `root` a DVC repository that contacts nobody. One that exists keeps its settings."""
    from dvc.repo import Repo

    if not (root / ".dvc").exists():
        logging.getLogger("dvc").setLevel(logging.WARNING)
        with _explained(), Repo.init(str(root)) as repo, repo.config.edit() as config:
            config["core"].update(analytics=False, check_update=False)


def dvc_file(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.dvc")


def track(root: Path, paths: Sequence[Path]) -> None:
    with _repository(root) as repo:
        repo.add([str(path) for path in paths])


def push(root: Path, paths: Sequence[Path], remote: str) -> None:
    with _repository(root, remote) as repo:
        # A fresh clone has the .dvc files, and the folders were made again, but its cache is empty.
        repo.add([str(path) for path in paths], relink=False)
        repo.push([str(dvc_file(path)) for path in paths])


def pull(root: Path, hashes: Mapping[Path, str], remote: str) -> None:
    """Fetch folders by their hashes, into a place that needs no git. The caller holds the lock on its data."""
    if missing := [path for path, md5 in hashes.items() if not _has(root / path, md5)]:
        (root / ".dvc").mkdir(exist_ok=True)
        for path in missing:
            _pulled(root / path).unlink(missing_ok=True)
            dvc_file(root / path).parent.mkdir(parents=True, exist_ok=True)
            output = {"md5": hashes[path], "hash": "md5", "path": path.name}
            dvc_file(root / path).write_text(json.dumps({"outs": [output]}))
        with _repository(root, remote) as repo:
            repo.pull([str(dvc_file(path)) for path in missing], force=True)
        for path in missing:
            _pulled(root / path).write_text(hashes[path])


def _pulled(folder: Path) -> Path:
    """Written last, since a process can die halfway through a pull."""
    return folder.with_name(f"{folder.name}.pulled")


def _has(folder: Path, md5: str) -> bool:
    return folder.is_dir() and _pulled(folder).exists() and _pulled(folder).read_text() == md5


def tracked_hash(folder: Path) -> str:
    try:
        return read_yaml(dvc_file(folder))["outs"][0]["md5"]
    except (LookupError, TypeError):
        raise UserError(f"{dvc_file(folder)} is damaged. Delete it, and it is made again.") from None


@contextmanager
def _repository(root: Path, remote: str | None = None) -> Iterator[Any]:
    """The settings given here are not saved. `dvc repro` gives up its lock while a stage runs, so this works in one."""
    from dvc.repo import Repo

    config: dict[str, Any] = {"core": {"no_scm": not any((top / ".git").exists() for top in (root, *root.parents))}}
    if remote:
        config["core"]["remote"], config["remote"] = "sturdy-storage", {"sturdy-storage": {"url": remote}}
    with _explained(), chdir(root), Repo(str(root), config=config, _wait_for_lock=True) as repo:
        yield repo


@contextmanager
def _explained() -> Iterator[None]:
    from dvc.exceptions import DvcException
    from scmrepo.exceptions import SCMError

    try:
        yield
    except (DvcException, SCMError) as error:
        advice = "\nGit must see the .dvc files: take data/ out of .gitignore. DVC keeps the text itself out of git."
        raise UserError(
            f"DVC stopped: {' '.join(str(error).split())}{advice * ('git-ignored' in str(error))}"
        ) from error
