"""DVC: the repository, and a `.dvc` file beside each stored folder."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path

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


def track(root: Path, folders: Sequence[Path]) -> None:
    from dvc.repo import Repo

    # `dvc repro` gives up its lock while a stage runs, so this also works from inside one.
    with _explained(), chdir(root), Repo(str(root), _wait_for_lock=True) as repo:
        repo.add([str(folder.relative_to(root)) for folder in folders])


def tracked_hash(folder: Path) -> str:
    return read_yaml(dvc_file(folder))["outs"][0]["md5"]


@contextmanager
def _explained() -> Iterator[None]:
    from dvc.exceptions import DvcException
    from scmrepo.exceptions import SCMError

    try:
        yield
    except (DvcException, SCMError) as error:
        raise UserError(f"DVC stopped: {' '.join(str(error).split())}") from error
