"""MLflow runs: one for each model, under one for the sweep. Only the driver writes them.

A trial's folder is the truth, and its run is brought up to date from it. So a model keeps one run through
interruptions, a write can be repeated, and a store that lacks the run gets all of it.
"""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlsplit

from mlflow.entities import DatasetInput, Param, Run, RunTag

from sturdymt.data.store import Stored
from sturdymt.data.versioning import tracked_hash
from sturdymt.files import digest
from sturdymt.inference.card import read_training
from sturdymt.tracking import contents
from sturdymt.tracking.backlog import Backlog
from sturdymt.tracking.registry import IDENTITY
from sturdymt.tracking.store import is_local, open_experiment, tracking_uri
from sturdymt.training.curve import Point
from sturdymt.trial.claims import Claims
from sturdymt.trial.folder import Trial, scope
from sturdymt.trial.plan import Plan
from sturdymt.trial.work import Update
from sturdymt.workspace import Workspace

_LOGGED, _SWEEP, _ERROR = "sturdy.logged", "sturdy.sweep", "sturdy.error"
_OWNER, _PLACE, _SCORING = "sturdy.owner", "sturdy.place", "sturdy.scoring"
_PARENT, _STOPPED = "mlflow.parentRunId", "sturdy.stopped"
_REPORT_FILES = ("results.csv", "noise.csv", "tables.md", "tables.tex", "metrics.json", "plots/*.svg", "plots/*.pdf")
_CURVE_SECONDS = 10  # between writes of a curve, each of which takes a core from training
_POINTS_AT_ONCE = 50  # MLflow splits a batch of over 1,000 metrics, and half a point must never be logged


class Tracker:
    """The public methods only queue their writes."""

    def __init__(self, workspace: Workspace, plan: Plan, say: Callable[[str], None]) -> None:
        settings, local = plan.trials[0].config.tracking, is_local(tracking_uri(workspace))
        self._workspace, self._plan, self._send_text = workspace, plan, settings.send_text or local
        self._client, self._experiment = open_experiment(workspace, settings.experiment)
        self._backlog = Backlog(None if local else partial(self._client.get_experiment, self._experiment), say)
        self._origin = {"sturdy.version": version("sturdymt"), "mlflow.source.name": "sturdy"}
        if plan.git:
            self._origin |= {"mlflow.source.git.commit": plan.git[0], "sturdy.git_dirty": str(plan.git[1])}
        self._family: dict[str, str] = {}  # the tags that make a run a child of this sweep
        self._owner: dict[str, str] = {}
        self._ids: dict[Trial, str] = {}
        self._open: set[Trial] = set()
        self._held: dict[Trial, dict[float, Point]] = {}  # by step, since a restarted worker repeats some
        self._due: dict[Trial, float] = {}
        self._failed = False

    @property
    def problem(self) -> str | None:
        return self._backlog.problem

    @contextmanager
    def running(self, claims: Claims) -> Iterator[None]:
        """However this is left, no run stays RUNNING, not even one that a killed sweep left behind."""
        claims.take(claims.owner)
        self._owner = {_OWNER: claims.owner, _PLACE: claims.place}
        self._backlog.add(partial(self._close_orphans, claims))
        if self._plan.name:
            self._backlog.add(partial(self._start_parent, self._plan.name, list(self._plan.trials)))
        try:
            yield
        except BaseException as error:
            for trial in list(self._held):
                self._release(trial)
            self._backlog.add(partial(self._close, "FAILED" if isinstance(error, Exception) else "KILLED"))
            self._backlog.flush(patience=3)
            raise
        self._backlog.add(partial(self._close_orphans, claims))  # again, since a lease takes time to lapse
        self._backlog.add(partial(self._close, "FAILED" if self._failed else "FINISHED"))
        self._backlog.flush()

    def updated(self, trial: Trial, update: Update) -> None:
        if update.stage != "waiting":  # then the run is another sweep's
            self._held.setdefault(trial, {}).update((point["step"], point) for point in update.points)
            if time.monotonic() >= self._due.get(trial, 0):
                self._release(trial)

    def ended(self, trial: Trial, error: str | None) -> None:
        self._failed |= bool(error)
        self._release(trial)
        self._backlog.add(partial(self._write, trial, partial(self._end, error)))

    def stopped(self, trial: Trial, step: int, bleu: float) -> None:
        self._release(trial)
        self._backlog.add(partial(self._write, trial, partial(self._stop, step, bleu)))

    def log_generated(self, texts: dict[Trial, Stored]) -> None:
        for trial, stored in texts.items():
            hashes = {stored.path.as_posix(): tracked_hash(self._workspace.root / stored.path)}
            inputs = contents.datasets([("generated", stored)], hashes)
            self._backlog.add(partial(self._write, trial, partial(self._log_inputs, inputs)))

    def run_ids(self) -> dict[Trial, str]:
        self._backlog.flush()
        return dict(self._ids)

    def log_report(self, folder: Path) -> None:
        self._backlog.add(partial(self._log_report, folder))
        self._backlog.flush()

    def _release(self, trial: Trial) -> None:
        if (points := self._held.pop(trial, None)) is not None:
            self._backlog.add(partial(self._write, trial, partial(self._progress, [*points.values()])))
            self._due[trial] = time.monotonic() + _CURVE_SECONDS * bool(points)

    def _log_report(self, folder: Path) -> None:
        """Only the report's own files go, and not whatever else a user keeps beside them."""
        parent, with_text = self._family[_PARENT], all(map(self._may_quote, self._plan.trials))
        with TemporaryDirectory() as scratch:
            shutil.copyfile(folder / ("index.html" if with_text else "without-text.html"), Path(scratch, "index.html"))
            for file in (file for pattern in _REPORT_FILES for file in folder.glob(pattern)):
                (copy := scratch / file.relative_to(folder)).parent.mkdir(exist_ok=True)
                shutil.copyfile(file, copy)
            self._client.log_artifacts(parent, scratch)
        self._tag(parent, {"sturdy.models": str(len(self._plan.trials))})  # a search knows this only at its end

    def _log_inputs(self, inputs: list[DatasetInput], trial: Trial, run: Run) -> None:
        self._client.log_inputs(run.info.run_id, inputs)

    def _may_quote(self, trial: Trial) -> bool:
        return self._send_text or not trial.config.is_own

    def _start_parent(self, name: str, trials: list[Trial]) -> None:
        corpora = dict.fromkeys(scope(trial.config) for trial in trials)
        with self._workspace.lock("tracking"):
            identity = digest([name, sorted(trial.identity for trial in trials)])
            run = self._find_or_create(identity, f"{name} ({', '.join(corpora)})", {_SWEEP: name})
            if not run.data.params:
                self._client.log_batch(run.info.run_id, params=[Param("sweep", name)])
            # The same models can be scored in another way, and then the report is replaced.
            self._tag(run.info.run_id, self._origin | {"sturdy.command": self._plan.command})
            self._start(run)
        self._family = {_PARENT: run.info.run_id, _SWEEP: name}

    def _start(self, run: Run) -> None:
        if run.info.status != "RUNNING" or run.data.tags.get(_OWNER) != self._owner[_OWNER]:
            self._tag(run.info.run_id, self._owner)
            self._client.update_run(run.info.run_id, "RUNNING")

    def _close_orphans(self, claims: Claims) -> None:
        """A sweep claims its own name for as long as it lives."""
        query = f"attributes.status = 'RUNNING' AND tags.`{_PLACE}` = '{claims.place}'"
        with self._workspace.lock("tracking"):
            for run in self._client.search_runs([self._experiment], query):
                if (owner := run.data.tags[_OWNER]) != claims.owner and claims.take(owner):
                    self._client.set_terminated(run.info.run_id, "KILLED")

    def _close(self, status: str) -> None:
        for trial in self._open:
            self._client.set_terminated(self._ids[trial], "KILLED")
        if self._family:
            self._client.set_terminated(self._family[_PARENT], status)

    def _write(self, trial: Trial, change: Callable[[Trial, Run], None]) -> None:
        """Each change starts from what the store holds, which another sweep in this workspace may have added to."""
        with self._workspace.lock("tracking"):
            change(trial, self._client.get_run(self._ids[trial]) if trial in self._ids else self._begin(trial))

    def _begin(self, trial: Trial) -> Run:
        tags = {"sturdy.key": trial.key, "sturdy.synthetic": str(trial.config.data.source == "demo")}
        run = self._find_or_create(trial.identity, trial.name, tags | self._family)
        run_id, found = run.info.run_id, run.data.tags
        if not run.data.params:
            self._client.log_dict(run_id, contents.settings(trial.config), "config.yaml")
            self._client.log_inputs(run_id, contents.datasets(trial.data.by_use(), self._plan.hashes))
            self._client.log_batch(run_id, params=contents.params(trial.config))
        # A model stays under the sweep that made it, unless it had none or this is that sweep, changed.
        ours = self._family and found.get(_SWEEP) in (None, self._family[_SWEEP])
        if ours and found.get(_PARENT) != self._family[_PARENT]:
            self._client.update_run(run_id, name=trial.name[:250])
            self._tag(run_id, self._family)
        if self._plan.name and not (member := contents.sweep_tags(self._plan.name, trial)).items() <= found.items():
            self._tag(run_id, member)
        self._ids[trial] = run_id
        return run

    def _find_or_create(self, identity: str, name: str, tags: dict[str, str]) -> Run:
        if found := self._client.search_runs([self._experiment], f"tags.`{IDENTITY}` = '{identity}'"):
            return found[0]
        tags = self._origin | self._owner | tags | {IDENTITY: identity}
        return self._client.create_run(self._experiment, tags=tags, run_name=name[:250])

    def _progress(self, points: list[Point], trial: Trial, run: Run) -> None:
        self._open.add(trial)
        self._start(run)
        # A resumed trial repeats the steps since its checkpoint.
        new = [point for point in points if point["step"] > run.data.metrics.get("train/step", 0)]
        for start in range(0, len(new), _POINTS_AT_ONCE):
            self._client.log_batch(run.info.run_id, contents.curve_metrics(new[start : start + _POINTS_AT_ONCE]))

    def _end(self, error: str | None, trial: Trial, run: Run) -> None:
        run_id, with_text = run.info.run_id, self._may_quote(trial)
        further = [*map(trial.real.name, trial.data.real), *map(trial.generation.name, trial.generation.splits)]
        further += map(trial.own.name, trial.own.metrics)
        logged = digest([contents.VERSION, with_text, *map(trial.grid.name, trial.grid.conditions), *further])
        if error:
            self._client.set_tag(run_id, _ERROR, error)
            self._client.set_terminated(run_id, "FAILED")
        elif run.data.tags.get(_LOGGED) != logged or run.info.status != "FINISHED" or _lost_files(run):
            self._log_results(trial, run, with_text)
            self._client.set_tag(run_id, _LOGGED, logged)
            self._client.set_terminated(run_id, "FINISHED")
        self._open.discard(trial)

    def _stop(self, step: int, bleu: float, trial: Trial, run: Run) -> None:
        """A model that was stopped early is not complete, so its run is not FINISHED."""
        if run.data.tags.get(_STOPPED) != (verdict := f"at step {step}, with a noisy dev BLEU of {bleu:.1f}"):
            self._client.set_tag(run.info.run_id, _STOPPED, verdict)
        if run.info.status != "KILLED":
            self._client.set_terminated(run.info.run_id, "KILLED")
        self._open.discard(trial)

    def _log_results(self, trial: Trial, run: Run, with_text: bool) -> None:
        run_id, curve = run.info.run_id, read_training(trial.model)["curve"]
        lost, scoring = _lost_files(run), contents.scoring_key(trial)
        self._progress(curve, trial, run)
        history = partial(self._client.get_metric_history, run_id)
        step = contents.summary_step(history)
        summary = contents.summary_metrics(trial, curve, step)
        if run.data.tags.get(_SCORING, scoring) != scoring:
            summary += contents.withdrawn(set(run.data.metrics) - {metric.key for metric in summary}, step)
        self._client.log_batch(run_id, [m for m in summary if run.data.metrics.get(m.key) != m.value])
        self._client.log_batch(run_id, [*contents.rate_curves(trial, history)])
        self._client.log_inputs(run_id, contents.datasets(trial.data.by_use(), self._plan.hashes))
        tables = {"scores.json": contents.scores(trial)} | (
            {"samples.json": contents.samples(trial)} if with_text else {}
        )
        for file, table in (tables | {"config.yaml": contents.settings(trial.config)}).items():
            self._client.log_dict(run_id, table, file)  # log_table would append to an earlier version
        shown = json.dumps([{"path": file, "type": "table"} for file in tables])
        self._tag(run_id, contents.result_tags(trial) | {"mlflow.loggedArtifacts": shown, _SCORING: scoring})
        # A noise model holds its corpus's rarest words, and what people made of them.
        if with_text if trial.config.learns_noise else _LOGGED not in run.data.tags or lost:
            self._client.log_artifacts(run_id, str(trial.model), "model")
        for past in {_ERROR, _STOPPED} & run.data.tags.keys():
            self._client.delete_tag(run_id, past)

    def _tag(self, run_id: str, tags: dict[str, str]) -> None:
        self._client.log_batch(run_id, tags=[RunTag(key, value) for key, value in tags.items()])


def _lost_files(run: Run) -> bool:
    """The embedded store's files are a folder that a user can delete."""
    uri = urlsplit(run.info.artifact_uri)
    return uri.scheme == "file" and not Path(unquote(uri.path), "model").is_dir()
