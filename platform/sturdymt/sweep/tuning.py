"""Ray Tune runs the graph: a searcher offers each trial once its baseline exists, and Tune does the scheduling."""

import os
import tempfile
from collections import Counter
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.integration.ray_train import TuneReportCallback

from sturdymt.environment import collect_less
from sturdymt.redaction import cause
from sturdymt.sweep.halving import Halving
from sturdymt.sweep.placement import Placement, place
from sturdymt.sweep.site import Site, machines
from sturdymt.sweep.worker_group import run_on_group
from sturdymt.trial import sharing
from sturdymt.trial.claims import Claims
from sturdymt.trial.folder import Trial
from sturdymt.trial.work import BASELINE_FAILED, Listener, Update, work_on
from sturdymt_models.errors import UserError

ATTEMPTS = 3  # in a row without getting further. A trial that keeps moving survives any number of pre-emptions.


def tune_trials(site: Site, claims: Claims, trials: list[Trial], halving: Halving, listener: Listener) -> None:
    os.environ.update(
        TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1",  # MLflow is the record
        TUNE_DISABLE_SIGINT_HANDLER="1",
        TUNE_DISABLE_STRICT_METRIC_CHECKING="1",
        TUNE_GLOBAL_CHECKPOINT_S="1000000000",  # the trials' own folders are what a sweep resumes from
    )
    placement = place(trials[0].config.cluster, machines())
    if placement.ranks == 1:
        resources = {"CPU": placement.threads, "GPU": placement.gpus}
    else:  # Tune's actor only waits for the ranks, and does so beside the driver
        resources = {f"node:{ray.util.get_node_ip_address()}": 0.001}
    graph = _Graph(trials, site, claims, halving, listener)
    work = tune.with_parameters(_work, trials=graph.by_key, site=site, placement=placement)
    with tempfile.TemporaryDirectory() as scratch:
        tune.Tuner(
            tune.with_resources(work, tune.PlacementGroupFactory([resources])),
            tune_config=tune.TuneConfig(
                search_alg=graph, num_samples=-1, reuse_actors=True, max_concurrent_trials=placement.at_once
            ),
            run_config=tune.RunConfig(storage_path=scratch, verbose=0, callbacks=[_Relay(graph)]),
        ).fit()


def _work(config: dict[str, Any], trials: dict[str, Trial], site: Site, placement: Placement) -> None:
    """One rank trains in Tune's own actor, which is reused; starting a worker group takes many seconds."""
    collect_less()
    trial, until, failure = trials[config["key"]], config["until"], None
    try:
        if site.trained(trial) or placement.ranks == 1:
            with site.reach(trial) as here:
                work_on(here, site.storage, placement.threads, lambda update: tune.report({"update": update}), until)
        else:
            _work_on_group(trial, until, site, placement)
    except UserError as error:
        failure = cause(error)
    tune.report({"update": None, "failure": failure})


def _work_on_group(trial: Trial, until: int | None, site: Site, placement: Placement) -> None:
    to_tune: Any = TuneReportCallback()

    def send(update: Update) -> None:
        to_tune.after_report(None, [{"update": update}], None)  # train.report would make all ranks wait

    def on_rank(rank: int) -> None:
        with site.reach(trial) as here:
            work_on(here, site.storage, placement.threads, send, until, rank)

    run_on_group(on_rank, trial.path.name, placement)


class _NotSaved:
    """Tune pickles its searcher and callbacks in order to restore an experiment, which a sweep never asks of it."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def get_state(self) -> dict[str, Any]:
        return {}


class _Graph(_NotSaved, tune.search.Searcher):
    def __init__(self, trials: list[Trial], site: Site, claims: Claims, halving: Halving, listener: Listener) -> None:
        super().__init__()
        self.by_key = {trial.key: trial for trial in trials}
        self._site, self._claims, self._halving, self._listener = site, claims, halving, listener
        self._waiting, self._running, self._contended = dict.fromkeys(trials), set[Trial](), set[Trial]()
        self._furthest: Counter[Trial] = Counter()
        self._crashes: Counter[Trial] = Counter()

    def suggest(self, trial_id: str) -> Any:
        for trial in list(self._waiting):
            if trial.baseline in self._running or trial.baseline in self._waiting:
                continue
            if trial.baseline and not trial.baseline.trained:
                del self._waiting[trial]
                self._listener.ended(trial, BASELINE_FAILED)
            elif self._claims.take(trial.key):  # otherwise another sweep is making it, and it waits at no cost
                del self._waiting[trial]
                self._running.add(trial)
                return {"key": trial.key, "until": self._halving.until(trial)}
            elif trial not in self._contended:
                self._contended.add(trial)
                self._listener.updated(trial, Update("waiting", 0, trial.config.phase.steps, []))
        return None if self._waiting or self._running else self.FINISHED

    def updated(self, trial: Trial, update: Update) -> None:
        if trial in self._running:  # a worker group's updates can arrive after its end
            if update.points and update.done > self._furthest[trial]:
                self._furthest[trial], self._crashes[trial] = update.done, 0
            self._listener.updated(trial, update)

    def ended(self, trial: Trial, error: str | None) -> None:
        if self._site.storage and not error:
            try:
                sharing.pull(trial, self._site.storage, *sharing.RESULTS)
            except Exception as problem:
                return self.crashed(trial, problem)
        self._running.discard(trial)
        self._halving.judge([trial])
        verdict = self._halving.verdict(trial)
        if not (error or verdict or trial.trained):  # it has passed a rung
            self._waiting = {trial: None} | self._waiting
            return None
        self._claims.release(trial.key)
        return self._listener.stopped(trial, *verdict) if verdict else self._listener.ended(trial, error)

    def crashed(self, trial: Trial, error: BaseException) -> None:
        if trial not in self._running:
            return
        self._crashes[trial] += 1
        if self._crashes[trial] == ATTEMPTS:
            self.ended(trial, f"It stopped {ATTEMPTS} times without getting further. {cause(error)}")
        else:
            self._running.remove(trial)
            self._waiting = {trial: None} | self._waiting
            self._listener.updated(trial, Update("restarting", 0, trial.config.phase.steps, []))

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        pass  # the relay has said how it ended

    def save(self, checkpoint_path: str) -> None:
        pass


class _Relay(_NotSaved, tune.Callback):
    """Workers report to the driver, so only the driver talks to MLflow."""

    def __init__(self, graph: _Graph) -> None:
        self._graph = graph

    def on_trial_result(
        self, iteration: int, trials: list[TuneTrial], trial: TuneTrial, result: dict[str, Any], **info: Any
    ) -> None:
        ours = self._graph.by_key[trial.config["key"]]
        if result["update"]:
            self._graph.updated(ours, result["update"])
        else:
            self._graph.ended(ours, result["failure"])

    def on_trial_error(self, iteration: int, trials: list[TuneTrial], trial: TuneTrial, **info: Any) -> None:
        error: Any = trial.get_error()
        self._graph.crashed(self._graph.by_key[trial.config["key"]], getattr(error, "cause", None) or error)
