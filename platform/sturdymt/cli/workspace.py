"""`sturdy init` and `sturdy ui`."""

import shlex
import socket
from pathlib import Path
from typing import Annotated

import typer

from sturdymt_models.errors import UserError


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or a project of yours.")]) -> None:
    """Make a workspace: git, DVC, dvc.yaml, params.yaml and sweeps/. Nothing is overwritten."""
    from sturdymt.cli.console import console
    from sturdymt.scaffold import create_workspace

    create_workspace(folder)
    console.print(f"Made a workspace. To run the demo: cd {shlex.quote(str(folder))} && dvc repro")


def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 5000) -> None:
    """Serve MLflow's UI for this workspace's runs, to this machine only, until Ctrl-C."""
    from sturdymt.cli.console import console
    from sturdymt.tracking.store import serve, tracking_uri, without_credentials
    from sturdymt.workspace import Workspace

    workspace = Workspace.with_runs()
    if (uri := tracking_uri(workspace)).startswith("http"):
        console.print(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {without_credentials(uri)}")
        return
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UserError(f"Port {port} cannot be used ({error.strerror}). Choose another with --port.") from None
    # MLflow's front page is the one for language models' traces.
    console.print(
        f"Starting MLflow. Ctrl-C stops it.\nhttp://127.0.0.1:{port}/#/experiments?workflowType=machine_learning"
    )
    serve(workspace, port)
