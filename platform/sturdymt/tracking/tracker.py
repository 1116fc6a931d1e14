"""MLflow runs: one for each model, under one for the sweep. Only the driver writes them.

A trial's folder is the truth, and its run is brought up to date from it. So a model keeps one run through
interruptions, and a store that lacks the run gets all of it.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Param, Run, RunTag

from sturdymt.config.schema import Tracking
from sturdymt.config.sweeps import Sweep
from sturdymt.files import digest
from sturdymt.inference.card import Card, read_training
from sturdymt.tracking import contents
from sturdymt.tracking.store import artifact_root, is_local, tracking_uri, without_credentials
from sturdymt.training.curve import Point
from sturdymt.trial import Trial, Update
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError

_IDENTITY, _LOGGED, _SWEEP, _ERROR = "sturdy.identity", "sturdy.logged", "sturdy.sweep", "sturdy.error"
_PARENT = "mlflow.parentRunId"


class Tracker:
    def __init__(self, workspace: Workspace, settings: Tracking) -> None:
        uri = tracking_uri(workspace)
        self._workspace, self._send_text = workspace, settings.send_text or is_local(uri)
        self._origin = {"sturdy.version": version("sturdymt"), "mlflow.source.name": "sturdy"}
        if git := workspace.git_state():
            self._origin |= {"mlflow.source.git.commit": git[0], "sturdy.git_dirty": str(git[1])}
        self._family: dict[str, str] = {}  # the tags that make a run a child of this sweep
        self._runs: dict[Trial, Run] = {}
        self._open: dict[Trial, int] = {}  # runs in progress, and the last step that each has logged
        self._failed = False
        # Processes that first open a new SQLite store together corrupt it.
        with workspace.lock("tracking"):
            try:
                self._client = MlflowClient(uri)
                experiment = self._client.get_experiment_by_name(settings.experiment)
                location = artifact_root(workspace) if uri.startswith("sqlite") else None
                self._experiment: str = (
                    experiment.experiment_id
                    if experiment
                    else self._client.create_experiment(settings.experiment, location)
                )
            except Exception as error:  # each kind of store has its own errors, which can quote its password
                raise UserError(
                    f"MLflow cannot use {without_credentials(uri)} ({type(error).__name__}). "
                    "Check MLFLOW_TRACKING_URI, or unset it to use the workspace's own store."
                ) from error
        if experiment and experiment.lifecycle_stage != "active":
            raise UserError(
                f"The experiment {settings.experiment!r} was deleted. Restore it, or set tracking.experiment."
            )

    @contextmanager
    def sweep(self, sweep: Sweep | None, trials: list[Trial]) -> Iterator[None]:
        """However this is left, no run stays RUNNING."""
        if sweep:
            self._family = {_PARENT: self._parent(sweep, trials), _SWEEP: sweep.name}
        status = "FAILED"
        try:
            yield
            status = "FAILED" if self._failed else "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            for trial in self._open:
                self._client.set_terminated(self.run_id(trial), "KILLED")
            if sweep:
                self._client.set_terminated(self._family[_PARENT], status)

    def run_id(self, trial: Trial) -> str:
        return self._run(trial).info.run_id

    def updated(self, trial: Trial, update: Update) -> None:
        self._log_curve(trial, update.points)

    def ended(self, trial: Trial, error: str | None) -> None:
        run = self._run(trial)
        logged = digest([trial.grid.name(condition) for condition in trial.grid.conditions] + [self._shows_text(trial)])
        if error:
            self._failed = True
            self._client.set_tag(run.info.run_id, _ERROR, error[:4000])
            self._client.set_terminated(run.info.run_id, "FAILED")
        elif run.data.tags.get(_LOGGED) != logged or run.info.status != "FINISHED" or trial in self._open:
            self._log_results(trial, run)
            self._client.set_tag(run.info.run_id, _LOGGED, logged)
            self._client.set_terminated(run.info.run_id, "FINISHED")
        self._open.pop(trial, None)

    def log_report(self, folder: Path) -> None:
        self._client.log_artifacts(self._family[_PARENT], str(folder))

    def _parent(self, sweep: Sweep, trials: list[Trial]) -> str:
        identity = digest([sweep.name, sorted(trial.identity for trial in trials)])
        corpora = dict.fromkeys(f"{trial.config.data.name} {trial.config.direction}" for trial in trials)
        run = self._find_or_create(identity, f"{sweep.name} ({', '.join(corpora)})", {_SWEEP: sweep.name})
        if not run.data.params:
            facts = {"sweep": sweep.name, "command": sweep.command, "models": len(trials)}
            self._client.log_batch(run.info.run_id, params=[Param(key, str(value)) for key, value in facts.items()])
        self._client.update_run(run.info.run_id, "RUNNING")
        return run.info.run_id

    def _run(self, trial: Trial) -> Run:
        if trial not in self._runs:
            tags = {"sturdy.key": trial.key, "sturdy.synthetic": str(trial.config.data.source == "demo")}
            run = self._runs[trial] = self._find_or_create(trial.identity, trial.name, tags | self._family)
            run_id, found = run.info.run_id, run.data.tags
            if not run.data.params:
                self._client.log_dict(run_id, contents.settings(trial.config), "config.yaml")
                self._client.log_inputs(run_id, contents.datasets(trial))
                self._client.log_batch(run_id, params=contents.params(trial.config))
            # A model stays under the sweep that made it, unless it had none or this is that sweep, changed.
            ours = self._family and found.get(_SWEEP) in (None, self._family[_SWEEP])
            if ours and found.get(_PARENT) != self._family[_PARENT]:
                self._tag(run_id, self._family)
                self._client.update_run(run_id, name=trial.name)
        return self._runs[trial]

    def _find_or_create(self, identity: str, name: str, tags: dict[str, str]) -> Run:
        with self._workspace.lock("tracking"):
            if found := self._client.search_runs([self._experiment], f"tags.`{_IDENTITY}` = '{identity}'"):
                return found[0]
            tags = self._origin | tags | {_IDENTITY: identity}
            return self._client.create_run(self._experiment, tags=tags, run_name=name[:250])

    def _log_curve(self, trial: Trial, points: list[Point]) -> None:
        run_id = self.run_id(trial)
        if trial not in self._open:
            self._client.update_run(run_id, "RUNNING")
            history = self._client.get_metric_history(run_id, "train/loss")
            self._open[trial] = max((metric.step for metric in history), default=0)
        # A resumed trial repeats the steps since its checkpoint.
        if new := [point for point in points if point["step"] > self._open[trial]]:
            self._client.log_batch(run_id, contents.curve_metrics(new))
            self._open[trial] = int(new[-1]["step"])

    def _log_results(self, trial: Trial, run: Run) -> None:
        run_id, training, scores = run.info.run_id, read_training(trial.model), trial.grid.scores()
        self._log_curve(trial, training["curve"])
        summary = contents.summary_metrics(trial, training["curve"])
        self._client.log_batch(
            run_id, [metric for metric in summary if run.data.metrics.get(metric.key) != metric.value]
        )
        self._client.log_inputs(run_id, contents.datasets(trial))
        facts = training["hardware"] | {"parameters": Card.read(trial.model).parameters, "model": trial.path / "model"}
        tags = {f"sturdy.{name}": str(value) for name, value in facts.items()} | contents.scoring_tags(trial.config)
        tags["sturdy.signature"] = scores[0][1].signature
        rows = [{"split": c.split, "noise": c.noise, "rate": c.rate} | asdict(score) for c, score in scores]
        tables = {"scores.json": {"columns": list(rows[0]), "data": [list(row.values()) for row in rows]}}
        if self._shows_text(trial):
            tables["samples.json"] = contents.samples(trial)
        for file, table in tables.items():
            self._client.log_dict(run_id, table, file)  # log_table would append to an earlier version
        tags["mlflow.loggedArtifacts"] = json.dumps([{"path": file, "type": "table"} for file in tables])
        self._tag(run_id, tags)
        if _LOGGED not in run.data.tags:
            self._client.log_artifacts(run_id, str(trial.model), "model")
        if _ERROR in run.data.tags:
            self._client.delete_tag(run_id, _ERROR)

    def _shows_text(self, trial: Trial) -> bool:
        return self._send_text or trial.config.data.source != "files"

    def _tag(self, run_id: str, tags: dict[str, str]) -> None:
        self._client.log_batch(run_id, tags=[RunTag(key, value) for key, value in tags.items()])
