"""Which MLflow store a workspace uses: the one at MLFLOW_TRACKING_URI, or else a SQLite file of its own."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NoReturn
from urllib.parse import quote, unquote, urlsplit

from sturdymt.environment import ray_job
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError

if TYPE_CHECKING:
    from mlflow import MlflowClient

MODEL_SCHEMES = ("runs:/", "models:/")


def tracking_uri(workspace: Workspace) -> str:
    uri = os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{quote(str(workspace.root / 'mlflow.db'))}"
    parts = urlsplit(uri)
    if parts.scheme in ("http", "https") and parts.username:
        # MLflow quotes its address in errors and logs, but never these.
        os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(parts.username)
        os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(parts.password or "")
        uri = os.environ["MLFLOW_TRACKING_URI"] = without_credentials(uri)
    return uri


def open_experiment(workspace: Workspace, name: str) -> tuple["MlflowClient", str]:
    from mlflow import MlflowClient

    uri = tracking_uri(workspace)
    if ray_job() and is_local(uri):
        raise UserError("A job's own files are deleted when it ends. Set MLFLOW_TRACKING_URI to an MLflow server.")
    # Processes that first open a new SQLite store together corrupt it.
    with workspace.lock("tracking"):
        try:
            client = MlflowClient(uri)
            if not (experiment := client.get_experiment_by_name(name)):
                location = None if uri.startswith("http") else artifact_root(workspace)
                return client, client.create_experiment(name, location)
        except Exception as error:  # each kind of store has its own errors, which can quote its password
            raise UserError(
                f"MLflow cannot use {without_credentials(uri)} ({getattr(error, 'error_code', type(error).__name__)}). "
                "Check that it is up and that MLFLOW_TRACKING_URI is right."
            ) from error
    if experiment.lifecycle_stage != "active":
        raise UserError(f"The experiment {name!r} was deleted in MLflow. Restore it, or set tracking.experiment.")
    return client, experiment.experiment_id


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
