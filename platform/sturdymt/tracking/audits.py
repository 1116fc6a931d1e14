"""A run that is written at once, since it trains nothing."""

import time
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from mlflow.entities import Metric, Param

from sturdymt.tracking.store import connected, open_experiment, tracking_uri
from sturdymt.workspace import Workspace


def log_run(
    workspace: Workspace,
    experiment: str,
    name: str,
    params: Mapping[str, str],
    tags: Mapping[str, str],
    metrics: Mapping[str, float],
    files: Path,
) -> str:
    _, experiment_id = open_experiment(workspace, experiment)
    origin = {"sturdy.version": version("sturdymt"), "mlflow.source.name": "sturdy"}
    origin |= {"mlflow.source.git.commit": git[0]} if (git := workspace.git_state()) else {}
    now, status = int(1000 * time.time()), "FAILED"
    with workspace.lock("tracking-store"), connected(tracking_uri(workspace)) as client:
        run_id = client.create_run(experiment_id, tags=origin | dict(tags), run_name=name[:250]).info.run_id
        try:
            values = [Metric(key, value, now, 0) for key, value in metrics.items()]
            client.log_batch(run_id, values, [Param(*each) for each in params.items()])
            client.log_artifacts(run_id, str(files))
            status = "FINISHED"
        finally:
            client.set_terminated(run_id, status)
    return run_id
