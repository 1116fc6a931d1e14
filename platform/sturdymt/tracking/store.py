"""Which MLflow store a workspace uses: the one at MLFLOW_TRACKING_URI, or else a SQLite file of its own."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NoReturn
from urllib.parse import quote, unquote, urlsplit

from sturdymt.environment import ray_job
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from sturdymt.config.schema import Decoding
    from sturdymt.inference.foreign import Foreign
    from sturdymt.inference.translator import Translator

MODEL_SCHEMES = ("runs:/", "models:/")
_PATHS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def tracking_server() -> str | None:
    """MLFLOW_TRACKING_URI if it names a server, which a job must have."""
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    parts = urlsplit(uri)
    if parts.scheme not in ("http", "https"):
        if ray_job():
            raise UserError("A job's own files are deleted when it ends. Set MLFLOW_TRACKING_URI to an MLflow server.")
        return None
    if parts.username:
        # MLflow quotes its address in errors and logs, but never these.
        os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(parts.username)
        os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(parts.password or "")
        uri = os.environ["MLFLOW_TRACKING_URI"] = without_credentials(uri)
    return uri


def tracking_uri(workspace: Workspace) -> str:
    if uri := tracking_server() or os.environ.get("MLFLOW_TRACKING_URI"):
        return uri
    database = workspace.root / "mlflow.db"
    with workspace.lock("tracking"):
        if database.exists():
            _follow_move(database, artifact_root(workspace))
    return f"sqlite:///{quote(str(database))}"


def _follow_move(database: Path, root: str) -> None:
    """MLflow stores absolute paths, and has no call to change them when a workspace is moved or copied."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(database)) as connection, connection:
        query = "SELECT DISTINCT artifact_location FROM experiments WHERE artifact_location LIKE 'file:%/mlruns'"
        for old in {location for (location,) in connection.execute(query)} - {root}:
            for table, column in _PATHS:
                change = f"{column} = :root || substr({column}, length(:old) + 1) WHERE instr({column}, :old) = 1"
                connection.execute(f"UPDATE {table} SET {change}", {"root": root, "old": old})


@contextmanager
def connected(uri: str) -> Iterator["MlflowClient"]:
    from mlflow import MlflowClient

    try:
        yield MlflowClient(uri)
    except Exception as error:  # each kind of store has its own errors, which can quote its password
        raise UserError(
            f"MLflow cannot use {without_credentials(uri)} ({getattr(error, 'error_code', type(error).__name__)}). "
            "Check that it is up and that MLFLOW_TRACKING_URI is right."
        ) from error


def open_experiment(workspace: Workspace, name: str) -> tuple["MlflowClient", str]:
    uri = tracking_uri(workspace)
    # Processes that first open a new SQLite store together corrupt it.
    with workspace.lock("tracking-store"), connected(uri) as client:
        if not (experiment := client.get_experiment_by_name(name)):
            return client, client.create_experiment(name, None if tracking_server() else artifact_root(workspace))
    if experiment.lifecycle_stage != "active":
        raise UserError(f"The experiment {name!r} was deleted in MLflow. Restore it, or set tracking.experiment.")
    return client, experiment.experiment_id


def is_local(uri: str) -> bool:
    return urlsplit(uri).scheme in ("sqlite", "file", "") and not uri.startswith("databricks")


def without_credentials(uri: str) -> str:
    parts = urlsplit(uri)
    return uri if is_local(uri) else parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()


def artifact_root(workspace: Workspace) -> str:
    return (workspace.root / "mlruns").as_uri()


def serve(workspace: Workspace, port: int) -> NoReturn:
    """Become MLflow's server, on loopback. Its defaults would take several processes and gigabytes."""
    with workspace.lock("tracking-store"), connected(tracking_uri(workspace)) as client:
        client.search_experiments(max_results=1)  # makes a new store, which a sweep must not do at the same time
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    os.environ["MLFLOW_BACKEND_STORE_URI"] = tracking_uri(workspace)  # not an argument, which every user could read
    files = ["--default-artifact-root", artifact_root(workspace), "--no-serve-artifacts"]
    where = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    os.execv(sys.executable, [sys.executable, "-m", "mlflow", "server", *files, *where])


@contextmanager
def model_folder(name: str) -> Iterator[Path]:
    """A folder as it is, or a copy of the model at an MLflow URI such as runs:/ID/model."""
    if not name.startswith(MODEL_SCHEMES):
        yield Path(name)
        return
    import mlflow

    # mlflow.set_tracking_uri would change the environment of a notebook, and of all that it starts.
    uri = tracking_server() or os.environ.get("MLFLOW_TRACKING_URI") or tracking_uri(Workspace.with_runs())
    with TemporaryDirectory() as scratch:
        try:
            folder = mlflow.artifacts.download_artifacts(name, dst_path=scratch, tracking_uri=uri, registry_uri=uri)
        except mlflow.MlflowException as error:
            raise UserError(
                f"MLflow gave no model for {name} ({error.error_code}). Use models:/NAME/VERSION, or "
                "runs:/RUN_ID/model with an id from results.csv, in the workspace that made it or with "
                "MLFLOW_TRACKING_URI set."
            ) from error
        yield Path(folder, "artifacts", "model") if Path(folder, "MLmodel").is_file() else Path(folder)


def named_translator(name: str, settings: "Decoding", threads: int, options: "Foreign") -> "Translator":
    """Whatever a command takes as MODEL, except for cmd:."""
    from sturdymt.inference.foreign import HUB, open_translator
    from sturdymt.inference.pretrained import shown_name

    if name.startswith(HUB):
        translator = open_translator(name, settings, threads, options)
        translator.name = HUB + shown_name(name.removeprefix(HUB))
        return translator
    with model_folder(name) as folder:
        translator = open_translator(str(folder), settings, threads, options)
    parts = folder.resolve().parts
    translator.name = name if name.startswith(MODEL_SCHEMES) else parts[-2 if parts[-1] == "model" else -1]
    return translator
