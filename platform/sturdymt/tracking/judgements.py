"""People's judgement of a noise model, in the model's run."""

import time

from mlflow.entities import Metric

from sturdymt.tracking.registry import runs_of
from sturdymt.tracking.store import connected, tracking_uri
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError


def log_judgement(workspace: Workspace, identity: str, values: dict[str, float]) -> str:
    """Gives the run's name. `human_accuracy` becomes `human/accuracy`."""
    with connected(tracking_uri(workspace)) as client:
        runs = runs_of(client, identity)
        metrics = [
            Metric(name.replace("_", "/", 1), value, int(1000 * time.time()), 0) for name, value in values.items()
        ]
        for run in runs:
            client.log_batch(run.info.run_id, metrics)
    if not runs:
        raise UserError(
            "MLflow has no run of this model. The answers are kept: repeat its sweep, and import them again."
        )
    return str(runs[0].info.run_name)
