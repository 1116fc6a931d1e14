"""Which MLflow store a workspace uses: the one at MLFLOW_TRACKING_URI, or else a SQLite file of its own."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn
from urllib.parse import quote, urlsplit

from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError

MODEL_SCHEMES = ("runs:/", "models:/")


def tracking_uri(workspace: Workspace) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{quote(str(workspace.root / 'mlflow.db'))}"


def is_local(uri: str) -> bool:
    return urlsplit(uri).scheme in ("sqlite", "file", "")


def without_credentials(uri: str) -> str:
    parts = urlsplit(uri)
    return uri if is_local(uri) else parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()


def artifact_root(workspace: Workspace) -> str:
    return (workspace.root / "mlruns").as_uri()


def serve(workspace: Workspace, port: int) -> NoReturn:
    """Become MLflow's server, on loopback. Its defaults would take several processes and gigabytes."""
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    store = ["--backend-store-uri", tracking_uri(workspace), "--default-artifact-root", artifact_root(workspace)]
    where = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    os.execv(sys.executable, [sys.executable, "-m", "mlflow", "server", *store, *where])


@contextmanager
def model_folder(name: str) -> Iterator[Path]:
    """A folder as it is, or a copy of the model at an MLflow URI such as runs:/ID/model."""
    if not name.startswith(MODEL_SCHEMES):
        yield Path(name)
        return
    import mlflow

    mlflow.set_tracking_uri(os.environ.get("MLFLOW_TRACKING_URI") or tracking_uri(Workspace.find()))
    with TemporaryDirectory() as scratch:
        try:
            folder = mlflow.artifacts.download_artifacts(name, dst_path=scratch)
        except mlflow.MlflowException as error:
            raise UserError(
                f"MLflow gave no model for {name} ({error.error_code}). Use runs:/RUN_ID/model, with an id from "
                "results.csv, in the workspace that made it or with MLFLOW_TRACKING_URI set."
            ) from error
        yield Path(folder)
