"""A sweep from start to end: data, models, tracking, report. `dvc repro`, `sweep` and `train` all come here."""

import time
from collections.abc import Callable
from functools import partial
from typing import Protocol

from sturdymt.config.sweeps import Sweep
from sturdymt.data import versioning
from sturdymt.data.store import Stored, open_store
from sturdymt.environment import available_cores, ray_job
from sturdymt.report.results import Result
from sturdymt.report.writing import write_report
from sturdymt.storage import Storage
from sturdymt.sweep.graph import graph, make_trials
from sturdymt.sweep.placement import MOST_THREADS
from sturdymt.sweep.plugins import check_objectives
from sturdymt.trial import sharing
from sturdymt.trial.claims import Claims
from sturdymt.trial.folder import Trial
from sturdymt.trial.plan import Plan
from sturdymt.trial.work import BASELINE_FAILED, Listener, Update, cause, work_on
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError

Launcher = Callable[[Plan, list[Trial], Storage | None, Claims, Listener], None]


class Display(Listener, Protocol):
    def made(self, stored: Stored) -> None: ...

    def planned(self, trials: list[Trial]) -> None: ...

    def say(self, line: str) -> None: ...


def make_plan(workspace: Workspace, sweep: Sweep, storage: Storage | None, display: Display) -> Plan:
    """Make the data, and send it to the storage if there is one."""
    nodes = graph(workspace, sweep)
    check_objectives(workspace, [node.config for node in nodes])
    if storage:
        storage.check()
    with open_store(workspace, display.made) as store:
        trials = make_trials(store, nodes)
    paths = sorted({stored.path for trial in trials for _, stored in trial.data.by_use()})
    if storage:
        with workspace.lock("data"):
            versioning.push(workspace.root, paths, storage.dvc_remote)
    hashes = {path.as_posix(): versioning.tracked_hash(workspace.root / path) for path in paths}
    return Plan(sweep.name, sweep.command, workspace.git_state(), hashes, trials)


def prepare_trials(workspace: Workspace, plan: Plan, storage: Storage | None, force: bool = False) -> None:
    with workspace.lock("trials"), Claims(workspace, storage) as claims:
        for trial in plan.trials:
            sharing.prepare(trial, storage, claims, force)


def run_plan(
    workspace: Workspace, plan: Plan, storage: Storage | None, launch: Launcher, display: Display, force: bool = False
) -> tuple[list[Result], str | None]:
    """Each model's result, and why MLflow is behind, if it is. A named plan gets a parent run and a report."""
    from sturdymt.tracking.tracker import Tracker

    tracker = Tracker(workspace, plan, display.say)
    prepare_trials(workspace, plan, storage, force)
    display.planned(plan.trials)
    with Claims(workspace, storage) as claims, tracker.running(claims):
        outcome = _Outcome(tracker, display)
        for trial in plan.trials:
            if trial.done:
                tracker.ended(trial, None)
            else:
                outcome.errors[trial] = "It did not finish."
        if outcome.errors:
            launch(plan, list(outcome.errors), storage, claims, outcome)
        ids = tracker.run_ids()
        results = [Result(trial, ids.get(trial, ""), outcome.errors.get(trial)) for trial in plan.trials]
        if plan.name:
            with workspace.lock(f"report-{plan.name}"):  # until MLflow has this sweep's files, not another's
                tracker.log_report(write_report(workspace, plan, results, storage))
    return results, tracker.problem


def on_ray(plan: Plan, trials: list[Trial], storage: Storage | None, claims: Claims, listener: Listener) -> None:
    from sturdymt.sweep.connection import job_ray, local_ray

    with job_ray() if ray_job() else local_ray():
        from sturdymt.sweep.site import Site
        from sturdymt.sweep.tuning import tune_trials

        tune_trials(trials, Site(storage, plan.hashes, bool(ray_job())), claims, listener)


def in_process(plan: Plan, trials: list[Trial], storage: Storage | None, claims: Claims, listener: Listener) -> None:
    threads = trials[0].config.cluster.cpus or min(available_cores(), MOST_THREADS)
    for trial in trials:
        try:
            if trial.baseline and not trial.baseline.trained:
                raise UserError(BASELINE_FAILED)
            if not claims.take(trial.key):
                listener.updated(trial, Update("waiting", 0, trial.config.phase.steps, []))
            while not claims.take(trial.key):
                time.sleep(0.5)
            work_on(trial, storage, threads, partial(listener.updated, trial))
        except Exception as error:
            listener.ended(trial, cause(error))
        else:
            listener.ended(trial, None)
        claims.release(trial.key)


class _Outcome:
    def __init__(self, *listeners: Listener) -> None:
        self._listeners = listeners
        self.errors: dict[Trial, str | None] = {}

    def updated(self, trial: Trial, update: Update) -> None:
        for listener in self._listeners:
            listener.updated(trial, update)

    def ended(self, trial: Trial, error: str | None) -> None:
        self.errors[trial] = error
        for listener in self._listeners:
            listener.ended(trial, error)
