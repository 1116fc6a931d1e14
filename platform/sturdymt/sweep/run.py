"""A sweep from start to end: data, models, tracking, report. `dvc repro`, `sweep` and `train` all come here."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from sturdymt.config.sweeps import Sweep
from sturdymt.data.store import Stored, open_store
from sturdymt.report.results import Result
from sturdymt.report.writing import write_report
from sturdymt.sweep.plan import graph, plan
from sturdymt.tracking.tracker import Tracker
from sturdymt.trial import BASELINE_FAILED, Listener, Trial, Update, run_trial, threads_for
from sturdymt.workspace import Workspace

Launcher = Callable[[list[Trial], Listener], None]


class Display(Listener, Protocol):
    def made(self, stored: Stored) -> None: ...

    def planned(self, trials: list[Trial]) -> None: ...


def on_ray(trials: list[Trial], listener: Listener) -> None:
    from sturdymt.sweep.local_ray import local_ray

    with local_ray():
        from sturdymt.sweep.tuning import tune_trials

        tune_trials(trials, listener)


def in_process(trials: list[Trial], listener: Listener) -> None:
    for trial in trials:
        if trial.baseline and not trial.baseline.trained:
            listener.ended(trial, BASELINE_FAILED)
        else:
            send = partial(listener.updated, trial)
            listener.ended(trial, run_trial(trial, threads_for(trial.config), send))


def run_sweep(
    workspace: Workspace, sweep: Sweep, launch: Launcher, display: Display, force: bool, report: bool = True
) -> list[Result]:
    """With `report`, the models are children of one MLflow run, and the tables are written to `reports/NAME`."""
    nodes = graph(workspace, sweep)
    with open_store(workspace, display.made) as store:
        trials = plan(store, nodes)
        tracker = Tracker(workspace, trials[0].config.tracking)
        for trial in trials:
            trial.prepare(force)
    display.planned(trials)
    with tracker.sweep(sweep if report else None, trials):
        outcome = _Outcome(tracker, display)
        pending = [trial for trial in trials if not trial.done]
        for trial in trials:
            if trial not in pending:
                tracker.ended(trial, None)
        if pending:
            launch(pending, outcome)
        errors = {trial: outcome.errors.get(trial, "It did not finish.") for trial in pending}
        results = [Result(trial, tracker.run_id(trial), errors.get(trial)) for trial in trials]
        if report:
            tracker.log_report(write_report(workspace, sweep, results))
    return results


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
