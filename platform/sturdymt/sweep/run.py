"""A sweep from start to end: data, models, tracking, report. `dvc repro`, `sweep` and `train` all come here."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Protocol

from sturdymt.config.schema import Config
from sturdymt.config.sweeps import Strategy, Sweep
from sturdymt.data import versioning
from sturdymt.data.corpus import corpus
from sturdymt.data.real_sets import real_sets
from sturdymt.data.store import Stored, open_store
from sturdymt.environment import available_cores, ray_job
from sturdymt.evaluation.own_metrics import checked_options
from sturdymt.plugins import check_plugin, plugin_files
from sturdymt.redaction import cause
from sturdymt.report.results import Result
from sturdymt.report.writing import write_report
from sturdymt.storage import Storage
from sturdymt.sweep.graph import Node, generators, graph, make_trials
from sturdymt.sweep.halving import Halving
from sturdymt.sweep.placement import MOST_THREADS
from sturdymt.sweep.rounds import further_rounds
from sturdymt.trial import sharing
from sturdymt.trial.claims import Claims
from sturdymt.trial.folder import Trial
from sturdymt.trial.generated import store_generated
from sturdymt.trial.plan import Plan
from sturdymt.trial.work import BASELINE_FAILED, Listener, Update, work_on
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError

Launch = Callable[[list[Trial], Halving, Listener], None]
Launcher = Callable[[Plan, Storage | None, Claims], AbstractContextManager[Launch]]
Run = Callable[[Plan], tuple[list[Result], str | None]]


class Display(Listener, Protocol):
    def made(self, stored: Stored) -> None: ...

    def planned(self, trials: list[Trial]) -> None: ...

    def say(self, line: str) -> None: ...


def make_plan(workspace: Workspace, sweep: Sweep, storage: Storage | None, display: Display, run: Run) -> Plan:
    """Make the data, and send it to the storage if there is one. `run` trains the noise models that it comes from."""
    nodes = graph(workspace, sweep)
    for node in nodes:
        _check_plugins(workspace, node.config)
    if storage:
        storage.check()
    train_generators(workspace, sweep, storage, display, run)
    return _plan(workspace, sweep, nodes, storage, display)


def _check_plugins(workspace: Workspace, config: Config) -> None:
    """Loading an objective imports torch, so built-in ones are spared."""
    method, root = config.method, workspace.root
    if method.options or plugin_files(root, method.target):
        takes = "the model, the label smoothing and the method's options"
        check_plugin(root, method.target, takes, None, None, **method.arguments)
    for metric in config.evaluation.metrics.values():
        checked_options(root, metric)


def train_generators(workspace: Workspace, sweep: Sweep, storage: Storage | None, display: Display, run: Run) -> None:
    nodes = graph(workspace, sweep)
    if first := generators(nodes):
        with open_store(workspace, display.made) as store:  # what is missing should show before any training
            for node in (node for node in nodes if not node.config.learns_noise):
                corpus(store, node.config)
                real_sets(store, node.config)
        results, _ = run(_plan(workspace, replace(sweep, name=None, strategy=Strategy()), first, storage, display))
        if failed := next((result for result in results if result.error), None):
            raise UserError(f"The noise model {failed.trial.name} failed, and others need it. {failed.error}")


def runner(workspace: Workspace, sweep: Sweep, storage: Storage | None, display: Display, force: bool = False) -> Run:
    return partial(
        run_plan,
        workspace,
        storage=storage,
        launcher=on_ray if sweep.name else in_process,
        display=display,
        force=force,
    )


def _plan(workspace: Workspace, sweep: Sweep, nodes: list[Node], storage: Storage | None, display: Display) -> Plan:
    with open_store(workspace, display.made) as store:
        trials = make_trials(store, nodes)
    paths = sorted({stored.path for trial in trials for _, stored in trial.data.by_use()})
    if storage:
        with workspace.lock("data"):
            versioning.push(workspace.root, paths, storage.dvc_remote)
    hashes = {path.as_posix(): versioning.tracked_hash(workspace.root / path) for path in paths}
    return Plan(sweep.name, sweep.command, workspace.git_state(), hashes, trials, sweep.strategy)


def prepare_trials(workspace: Workspace, trials: list[Trial], storage: Storage | None, force: bool = False) -> None:
    with workspace.lock("trials"), Claims(workspace, storage) as claims:
        for trial in trials:
            sharing.prepare(trial, storage, claims, force and not trial.trained_first)


def run_plan(
    workspace: Workspace, plan: Plan, storage: Storage | None, launcher: Launcher, display: Display, force: bool = False
) -> tuple[list[Result], str | None]:
    """Each model's result, and why MLflow is behind, if it is. A named plan gets a parent run and a report."""
    from sturdymt.tracking.tracker import Tracker

    tracker = Tracker(workspace, plan, display.say)
    prepare_trials(workspace, plan.trials, storage, force)
    with Claims(workspace, storage) as claims, tracker.running(claims):
        outcome, halving = _Outcome(tracker, display), Halving(plan.strategy.stopping, storage)
        with launcher(plan, storage, claims) as launch:
            further = further_rounds(workspace, plan, outcome.score, display.say)
            for turn, trials in enumerate(chain([plan.trials[:]], further)):
                if turn:
                    prepare_trials(workspace, trials, storage, force)
                display.planned(trials)
                halving.enter(trials)
                if unfinished := outcome.begin(trials, halving):
                    launch(unfinished, halving, outcome)
        tracker.log_generated(store_generated(workspace, plan.trials))
        ids = tracker.run_ids()
        results = [Result(t, ids.get(t, ""), outcome.errors.get(t), outcome.stops.get(t)) for t in plan.trials]
        if plan.name:
            with workspace.lock(f"report-{plan.name}"):  # until MLflow has this sweep's files, not another's
                tracker.log_report(write_report(workspace, plan, results, storage))
    return results, tracker.problem


@contextmanager
def on_ray(plan: Plan, storage: Storage | None, claims: Claims) -> Iterator[Launch]:
    """Ray takes seconds to start, so it does only once there is something to schedule."""
    with ExitStack() as stack, in_process(plan, storage, claims) as here:
        tune = cache(lambda: stack.enter_context(_tuner(plan, storage, claims)))

        def launch(trials: list[Trial], halving: Halving, listener: Listener) -> None:
            in_turn = not ray_job() and (len(trials) == 1 or available_cores() <= MOST_THREADS)
            (here if in_turn and all(trial.trained for trial in trials) else tune())(trials, halving, listener)

        yield launch


@contextmanager
def _tuner(plan: Plan, storage: Storage | None, claims: Claims) -> Iterator[Launch]:
    from sturdymt.sweep.connection import job_ray, local_ray

    with job_ray() if ray_job() else local_ray():
        from sturdymt.sweep.site import Site
        from sturdymt.sweep.tuning import tune_trials

        yield partial(tune_trials, Site(storage, plan.hashes, bool(ray_job())), claims)


@contextmanager
def in_process(plan: Plan, storage: Storage | None, claims: Claims) -> Iterator[Launch]:
    """For `sturdy train` and for scoring alone, which stop nothing early."""

    def launch(trials: list[Trial], halving: Halving, listener: Listener) -> None:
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

    yield launch


class _Outcome:
    def __init__(self, tracker: Listener, display: Listener) -> None:
        self._tracker, self._listeners = tracker, (tracker, display)
        self.errors: dict[Trial, str | None] = {}
        self.stops: dict[Trial, tuple[int, float]] = {}

    def begin(self, trials: list[Trial], halving: Halving) -> list[Trial]:
        """Gives those that need work."""
        for trial in trials:
            if trial.done:
                self._tracker.ended(trial, None)
            elif verdict := halving.verdict(trial):
                self.stopped(trial, *verdict)
            else:
                self.errors[trial] = "It did not finish."
        return [trial for trial in trials if self.errors.get(trial)]

    def score(self, trial: Trial) -> float:
        """The last noisy dev BLEU that it had, or how often it fooled the classifier. A failure counts as 0."""
        if trial in self.stops:
            return self.stops[trial][1]
        if trial.config.learns_noise and not self.errors.get(trial):
            return 100 * (1 - trial.generation.measures("dev").get("realism_accuracy", 1))
        return 0 if self.errors.get(trial) else trial.grid.score(trial.grid.noisy_dev).bleu

    def updated(self, trial: Trial, update: Update) -> None:
        for listener in self._listeners:
            listener.updated(trial, update)

    def ended(self, trial: Trial, error: str | None) -> None:
        self.errors[trial] = error
        for listener in self._listeners:
            listener.ended(trial, error)

    def stopped(self, trial: Trial, step: int, bleu: float) -> None:
        self.errors[trial], self.stops[trial] = None, (step, bleu)
        for listener in self._listeners:
            listener.stopped(trial, step, bleu)
