"""A model's run, and the model in MLflow's registry."""

import json
import shutil
import uuid
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from sturdymt.config.schema import Decoding, Tracking
from sturdymt.inference.card import Card
from sturdymt.inference.model_card import History
from sturdymt.tracking.store import connected, open_experiment, tracking_uri
from sturdymt.trial.folder import RECORD, read_identity
from sturdymt.workspace import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

IDENTITY = "sturdy.identity"


def runs_of(client: "MlflowClient", identity: str) -> "Sequence[Run]":
    page = client.search_experiments()
    experiments = [*page]
    while page.token:
        experiments += (page := client.search_experiments(page_token=page.token))
    return client.search_runs([each.experiment_id for each in experiments], f"tags.`{IDENTITY}` = '{identity}'")


def history(workspace: Workspace, model: str) -> History | None:
    """What MLflow knows of a trial's model folder, or of a run's URI."""
    trial = Path(model).resolve().parent
    if not model.startswith("runs:/") and not (trial / RECORD).is_file():
        return None
    with connected(tracking_uri(workspace)) as client:
        if model.startswith("runs:/"):
            runs = [client.get_run(model.split("/")[1])]
        elif not (runs := [*runs_of(client, read_identity(trial))]):
            return None
    data, inputs = runs[0].data, [each.dataset for each in runs[0].inputs.dataset_inputs] if runs[0].inputs else []
    read = {each.name: (each.digest, json.loads(each.profile or "{}")) for each in inputs}
    return History(runs[0].info.run_id, data.params, data.metrics, data.tags, read)


def register(workspace: Workspace, name: str, folder: Path, decoding: Decoding, run_id: str | None) -> str:
    """Gives the new version's URI. The files go into the model's own run, if it has one."""
    import mlflow
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, Schema

    extra = "[hf]" if Card.read(folder).model.pretrained else ""
    lines, place = Schema([ColSpec("string")]), f"registered/{uuid.uuid4().hex[:8]}"
    experiment = None if run_id else open_experiment(workspace, Tracking().experiment)[1]
    with TemporaryDirectory() as scratch:
        mlflow.pyfunc.save_model(
            saved := f"{scratch}/saved",
            python_model=shutil.copy(Path(__file__).with_name("serving.py"), scratch),  # MLflow records its path
            artifacts={"model": str(folder)},
            model_config=decoding.model_dump(),
            signature=ModelSignature(lines, lines),
            pip_requirements=[f"sturdymt{extra}=={version('sturdymt')}"],
        )
        with connected(tracking_uri(workspace)) as client:
            if not run_id:
                run_id = client.create_run(str(experiment), run_name=f"export of {name}").info.run_id
                client.set_terminated(run_id)
            client.log_artifacts(run_id, saved, place)
            try:
                client.create_registered_model(name)
            except mlflow.MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
            source = f"{client.get_run(run_id).info.artifact_uri}/{place}"
            card = (folder / "README.md").read_text(encoding="utf-8")[:5000]  # the most that MLflow's table holds
            return f"models:/{name}/{client.create_model_version(name, source, run_id, description=card).version}"
