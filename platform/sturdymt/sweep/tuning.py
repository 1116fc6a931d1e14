"""Ray Tune runs the graph: a searcher offers each trial once its baseline exists, and Tune does the scheduling."""

import os
import tempfile
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial as TuneTrial

from sturdymt.trial import BASELINE_FAILED, Listener, Trial, run_trial, threads_for
from sturdymt_models.errors import UserError

RETRIES = 3  # of a trial whose worker died. It goes on from its last checkpoint.


def tune_trials(trials: list[Trial], listener: Listener) -> None:
    os.environ.update(
        TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1",  # MLflow is the record
        TUNE_DISABLE_SIGINT_HANDLER="1",
        TUNE_DISABLE_STRICT_METRIC_CHECKING="1",
        TUNE_GLOBAL_CHECKPOINT_S="1000000000",  # the trials' own folders are what a sweep resumes from
    )
    resources = ray.cluster_resources()
    cores, gpus = int(resources["CPU"]), int(resources.get("GPU", 0))
    threads = threads_for(trials[0].config, max(1, cores // max(gpus, 1)))
    if threads > cores:
        raise UserError(f"cluster.cpus={threads}, and there are only {cores} cores. Lower it.")
    by_key = {trial.key: trial for trial in trials}
    work = tune.with_parameters(_work, trials=by_key, threads=threads)
    with tempfile.TemporaryDirectory() as scratch:
        tune.Tuner(
            tune.with_resources(work, {"cpu": threads, "gpu": min(gpus, 1)}),
            tune_config=tune.TuneConfig(
                search_alg=_Graph(trials, listener),
                num_samples=-1,
                reuse_actors=True,
                max_concurrent_trials=min(cores // threads, gpus or cores),
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[_Relay(by_key, listener)],
                failure_config=tune.FailureConfig(max_failures=RETRIES),
            ),
        ).fit()


def _work(config: dict[str, Any], trials: dict[str, Trial], threads: int) -> None:
    error = run_trial(trials[config["key"]], threads, lambda update: tune.report({"update": update}))
    tune.report({"update": None, "failure": error})


class _NotSaved:
    """Tune pickles its searcher and callbacks in order to restore an experiment, which a sweep never asks of it."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def get_state(self) -> dict[str, Any]:
        return {}


class _Graph(_NotSaved, tune.search.Searcher):
    def __init__(self, trials: list[Trial], listener: Listener) -> None:
        super().__init__()
        self._waiting, self._listener = list(trials), listener
        self._running: dict[str, Trial] = {}

    def suggest(self, trial_id: str) -> Any:
        for trial in list(self._waiting):
            if trial.baseline is None or trial.baseline.trained:
                self._waiting.remove(trial)
                self._running[trial_id] = trial
                return {"key": trial.key}
            if trial.baseline not in (*self._waiting, *self._running.values()):
                self._waiting.remove(trial)
                self._listener.ended(trial, BASELINE_FAILED)
        return None if self._waiting else self.FINISHED

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        self._running.pop(trial_id, None)

    def save(self, checkpoint_path: str) -> None:
        pass


class _Relay(_NotSaved, tune.Callback):
    """Workers report to the driver, so only the driver talks to MLflow."""

    def __init__(self, trials: dict[str, Trial], listener: Listener) -> None:
        self._trials, self._listener = trials, listener

    def on_trial_result(
        self, iteration: int, trials: list[TuneTrial], trial: TuneTrial, result: dict[str, Any], **info: Any
    ) -> None:
        ours = self._trials[trial.config["key"]]
        if result["update"]:
            self._listener.updated(ours, result["update"])
        else:
            self._listener.ended(ours, result["failure"])

    def on_trial_error(self, iteration: int, trials: list[TuneTrial], trial: TuneTrial, **info: Any) -> None:
        cause = " ".join(str(trial.get_error()).split())[:500]
        self._listener.ended(self._trials[trial.config["key"]], f"Its worker died {RETRIES + 1} times: {cause}")
