"""A new workspace, from the template in the package."""

import shutil
import subprocess
from pathlib import Path

from sturdymt.data.versioning import initialise
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError

_TEMPLATE = Path(__file__).parent / "template"
_IGNORED = "/.sturdy/\n/mlflow.db*\n/mlruns/\n/reports/\n/runs/\n__pycache__/\n"


def create_workspace(folder: Path) -> Workspace:
    """Add a workspace's files to a folder, new or not. Nothing that is already there is overwritten."""
    root, sweeps = Workspace(folder.resolve()).root, (_TEMPLATE / "sweeps").glob("*.yaml")
    files = ["dvc.yaml", "params.yaml", *(f"sweeps/{file.name}" for file in sweeps)]
    for file in files:
        if (root / file).exists():
            raise UserError(f"{folder / file} already exists. Choose a folder that is not a workspace yet.")
    if not shutil.which("git"):
        raise UserError("A workspace is a git repository, and git is not installed. Install it first.")
    (root / "sweeps").mkdir(parents=True, exist_ok=True)
    subprocess.run(["git", "init", "--quiet", root], check=True, capture_output=True)
    initialise(root)
    for file in files:
        shutil.copyfile(_TEMPLATE / file, root / file)
    with (root / ".gitignore").open("a") as ignore:
        ignore.write("\n" * bool(ignore.tell()) + _IGNORED)
    return Workspace(root)
