"""Optuna and early stopping."""

import csv
import json
from pathlib import Path

import pytest
from mlflow import MlflowClient

from sturdymt.config.search import Stopping
from sturdymt.config.sweeps import load_sweep
from sturdymt.data.store import open_store
from sturdymt.sweep.graph import graph, make_trials
from sturdymt.sweep.halving import Halving
from sturdymt.sweep.rounds import further_rounds
from sturdymt.tracking.store import tracking_uri
from sturdymt.trial.plan import Plan
from sturdymt.trial.rungs import Rung, write_rung


def searched(workspace, settings, score):
    """The plan after a whole search, as a job would get it, with `score` in place of training."""
    sweep = load_sweep(workspace, "methods", settings)
    with open_store(workspace, lambda stored: None) as store:
        plan = Plan("methods", "", None, {}, make_trials(store, graph(workspace, sweep)), sweep.strategy)
    plan = Plan.load(json.loads(json.dumps(plan.dump())), workspace.root)
    return plan, [len(trials) for trials in further_rounds(workspace, plan, score, pytest.fail)]


def test_optuna_finds_the_best_value_of_each_method_and_does_so_again(workspace, own_corpus, planned):
    (workspace.sweeps / "methods.yaml").write_text(
        "grid: {method: [ft, cd, dcd], seed: [1, 2]}\n"
        "search: {sampler: optuna, samples: 24, at_once: 2, space: {method.alpha: {low: 0, high: 1}}}"
    )
    best = {"cd": 0.15, "dcd": 0.85}

    def score(trial):
        method = trial.config.method
        return -abs(method.alpha - best[method.name]) if method.name in best else 0

    plan, rounds = searched(workspace, own_corpus, score)
    assert max(rounds) == 2 * 2 * 2
    assert [trial.label for trial in plan.trials if trial.config.method.name == "ft"] == ["ft seed=1", "ft seed=2"]
    for name in best:
        late = [-score(trial) for trial in plan.trials if trial.config.method.name == name][-20:]
        assert sorted(late)[10] < 0.15  # at random, it would be 0.35
    keys, last = [trial.key for trial in plan.trials], plan.trials[-1]
    longer = searched(workspace, [*own_corpus, "search.samples=26"], score)[0]
    assert [trial.key for trial in longer.trials[: len(keys)]] == keys
    by_hand = planned(*own_corpus, *(f"{key}={value}" for key, value in last.chosen.items()))[0]
    assert by_hand[-1].key == last.key


def test_verdicts_follow_the_scores_and_are_the_same_when_replayed(planned, own_corpus):
    settings = Stopping(rungs=2, reduction=2)
    trials = planned(*own_corpus, "method=continued,cd", "method.alpha=0.1,0.2,0.3,0.4", "finetune.steps=8")[0]
    baseline, control, *rivals = trials
    halving = Halving(settings, None)
    halving.enter(trials)
    assert [halving.until(trial) for trial in trials] == [None, 2, 2, 2, 2, 2]
    # Not in the plan's order, in which the first of them would have no rival yet and go on.
    scored = [(rivals[3], 30), (rivals[0], 20), (rivals[1], 26), (control, 1), (rivals[3], 35), (rivals[1], 34)]
    for trial, bleu in [*scored, (control, 1), (rivals[2], None)]:
        write_rung(trial, halving.until(trial), Rung(bleu), None)
        halving.judge([trial])
    replayed = Halving(settings, None)
    replayed.enter(trials)
    for each in (halving, replayed):
        assert [each.verdict(trial) for trial in (baseline, control, *rivals)] == [
            None,
            None,
            (2, 20),
            (4, 34),
            None,
            None,
        ]
        assert [each.until(trial) for trial in (control, rivals[2], rivals[3])] == [None, 4, None]


@pytest.mark.system
@pytest.mark.slow
def test_a_stopped_model_is_no_result_until_another_sweep_finishes_it(workspace, own_corpus, run):
    (workspace.sweeps / "lr.yaml").write_text("grid: {train.lr: [1e-2, 1e-8]}\nstopping: {rungs: 1}\n")
    settings = [*own_corpus, "train.steps=100"]

    def state():
        with Path("reports/lr/results.csv").open() as file:
            names = {row["name"] for row in csv.DictReader(file)}
        client = MlflowClient(tracking_uri(workspace))
        runs = client.search_runs(
            [client.get_experiment_by_name("sturdymt").experiment_id], "params.method = 'baseline'"
        )
        return names, {each.data.params["train.lr"]: each.info.status for each in runs}

    assert "stopped early: baseline train.lr=1e-08" in run(".", "sturdy", "sweep", "lr", *settings).stderr
    assert state() == ({"baseline train.lr=0.01"}, {"0.01": "FINISHED", "1e-08": "KILLED"})
    files = {file: file.stat().st_mtime_ns for file in Path("runs").rglob("*")}
    assert "stopped early: baseline train.lr=1e-08" in run(".", "sturdy", "sweep", "lr", *settings).stderr
    assert files == {file: file.stat().st_mtime_ns for file in Path("runs").rglob("*")}
    assert json.loads(run(".", "sturdy", "sweep", "lr", *settings, "--dry-run", "--json").stdout)["cached"] == 1

    finished = Path(run(".", "sturdy", "train", *settings, "train.lr=1e-8").stdout.strip())
    curve = json.loads((finished / "training.json").read_text())["curve"]
    assert [point["step"] for point in curve if "resumed" in point] == [50]
    assert state()[1] == {"0.01": "FINISHED", "1e-08": "FINISHED"}
