"""Kills, full disks and rivals, on one machine."""

import os
import random
import re
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from mlflow import MlflowClient

from sturdymt.inference.card import read_training
from sturdymt.tracking.store import tracking_uri

pytestmark = pytest.mark.system

FAULTY = """
import os, signal, torch
from sturdymt_models.objectives.translation import Translation

class Faulty(Translation):
    def __init__(self, model, label_smoothing, fault):
        super().__init__(model, label_smoothing)
        self.fault = fault

    def forward(self, batch):
        if torch.distributed.get_rank() == torch.distributed.get_world_size() - 1:
            if self.fault == "greedy":
                torch.empty(1 << 55)
            if self.fault == "killed":
                os.kill(os.getpid(), signal.SIGKILL)
        return super().forward(batch)
"""


def runs(workspace):
    client = MlflowClient(tracking_uri(workspace))
    return client, client.search_runs([client.get_experiment_by_name("sturdymt").experiment_id])


def steps(client, run):
    return sorted(metric.step for metric in client.get_metric_history(run.info.run_id, "train/loss"))


@pytest.mark.parametrize("kills", [2, pytest.param(20, marks=pytest.mark.cluster)])
def test_kill_9_and_the_same_command_give_the_same_bits(workspace, own_corpus, run, wait_for, kills):
    settings = ("method=dcd", "model.dropout=0.2", "noise.fresh=true", "finetune.steps=60", "train.checkpoint_every=4")
    command, draws = ["sturdy", "train", *own_corpus, *settings], random.Random(0)
    model = Path(run(".", *command).stdout.strip())
    whole, checkpoints, torn = (model / "model.safetensors").read_bytes(), model.parent / "checkpoints", 0

    def saved(pattern=r"^step-(\d+)"):
        with suppress(FileNotFoundError):
            return max(
                (int(found[1]) for file in checkpoints.iterdir() if (found := re.search(pattern, file.name))), default=0
            )
        return 0

    for kill in range(kills):
        shutil.rmtree(model.parent)
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as victim:
            step = draws.randrange(4, 57, 4)
            if kill % 4 == 3:  # while the model is saved, scored or logged
                wait_for(lambda: saved() == 60 or model.exists(), victim, pause=0)
                time.sleep(draws.uniform(0, 0.4))
            else:  # as a checkpoint's scratch file appears, or a moment later
                wait_for(lambda step=step: saved(r"step-(\d+)") >= step, victim, pause=0)
                time.sleep(draws.uniform(0, 0.05) * (kill % 2))
            victim.kill()
        assert victim.returncode == -9
        torn, last = torn + any(checkpoints.glob(".*.partial")), 0 if model.exists() else saved()
        run(".", *command)
        assert (model / "model.safetensors").read_bytes() == whole
        assert [point["step"] for point in read_training(model)["curve"] if "resumed" in point] == [last] * (last > 0)
    assert torn >= kills // 10
    client, found = runs(workspace)
    assert [each.info.status for each in found] == ["FINISHED"] * (2 + kills)
    assert all(steps(client, each) == list(range(1, 61)) for each in found if each.info.run_name.startswith("dcd"))


@pytest.mark.cluster
def test_a_killed_driver_leaves_no_process_and_the_next_sweep_closes_its_runs(workspace, own_corpus, run, wait_for):
    command = ["sturdy", "sweep", "methods", *own_corpus, "method=ft", "train.checkpoint_every=50"]
    with subprocess.Popen([*command, "finetune.steps=100000"], stderr=subprocess.PIPE, text=True) as sweep:
        wait_for(lambda: list(Path().glob("runs/ft-*/checkpoints/step-*200.safetensors")), sweep)
        started = psutil.Process(sweep.pid).children(recursive=True)
        sweep.kill()
    left = psutil.wait_procs(started, timeout=150)[1]  # Ray's two agents take about a minute to notice
    assert [process for process in left if process.status() != psutil.STATUS_ZOMBIE] == []
    assert "1 to train, 1 already trained" in run(".", *command).stderr
    assert sorted(each.info.status for each in runs(workspace)[1]) == ["FINISHED"] * 3 + ["KILLED"] * 2


@pytest.mark.cluster
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_trial_that_runs_out_of_memory_or_keeps_dying_fails_alone(workspace, own_corpus, run, ranks):
    Path("faulty.py").write_text(FAULTY)
    Path("conf/method").mkdir(parents=True)
    Path("conf/method/faulty.yaml").write_text("name: faulty\n_target_: faulty.Faulty\noptions: {fault: none}\n")
    settings = ("method=faulty", "method.options.fault=greedy,killed,none", f"cluster.ranks={ranks}")
    done = run(".", "sturdy", "sweep", "methods", *own_corpus, *settings, check=False)
    assert done.returncode == 1
    found = {each.data.params.get("method.options.fault", each.info.run_name): each for each in runs(workspace)[1]}
    assert found["none"].info.status == "FINISHED"
    for fault, cause in (("greedy", "ran out of memory"), ("killed", "stopped 3 times without getting further")):
        assert found[fault].info.status == "FAILED"
        assert cause in found[fault].data.tags["sturdy.error"]
        assert cause in Path("reports/methods/tables.md").read_text()


@pytest.mark.cluster
def test_a_full_disk_leaves_the_last_checkpoint_usable(workspace, own_corpus, run):
    command = ("sturdy", "train", *own_corpus, "train.steps=30", "train.checkpoint_every=10")
    weights = Path(run(".", *command).stdout.strip(), "model.safetensors")
    whole = weights.read_bytes()
    # A checkpoint is the weights and two moments at most, so this holds one of them and not two.
    run(".", "mount", "-t", "tmpfs", "-o", f"size={int(3.2 * len(whole))}", "none", "runs")
    try:
        done = run(".", *command, check=False)
        assert (done.returncode, "The disk is full" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
        assert [file.name for file in Path().glob("runs/*/checkpoints/*")] == ["step-000000010.safetensors"]
        run(".", "mount", "-o", "remount,size=100m", "runs")
        run(".", *command)
        assert weights.read_bytes() == whole
        assert [each.info.status for each in runs(workspace)[1]] == ["FINISHED"] * 2
    finally:
        run(".", "umount", "runs")


@pytest.mark.cluster
def test_two_sweeps_at_once_share_their_work(workspace, own_corpus, run):
    command = ["sturdy", "sweep", "methods", *own_corpus, "train.steps=100", "cluster.cpus=1"]
    sweeps = [
        subprocess.Popen([*command, f"method=ft,{method}", "--name", method], stderr=subprocess.PIPE, text=True)
        for method in ("cd", "dcd")
    ]
    outputs = [sweep.communicate(timeout=400)[1] for sweep in sweeps]
    assert [sweep.returncode for sweep in sweeps] == [0, 0], outputs
    assert "".join(outputs).count("made data/vocabulary") == 1
    client, found = runs(workspace)
    models = {each.data.params["method"]: each for each in found if "method" in each.data.params}
    assert (sorted(models), [each.info.status for each in found]) == (["baseline", "cd", "dcd", "ft"], ["FINISHED"] * 6)
    assert (steps(client, models["baseline"]), steps(client, models["ft"])) == ([*range(1, 101)], [*range(1, 51)])
    for method in ("cd", "dcd"):
        assert models["ft"].info.run_id in Path("reports", method, "results.csv").read_text()
    assert run(".", "dvc", "status", "--json", *Path().glob("data/*/*.dvc")).stdout.strip() == "{}"


@pytest.mark.cluster
def test_two_workspaces_share_models_through_a_storage(workspace, own_corpus, run, tmp_path):
    shared = os.environ | {"STURDY_STORAGE": str(tmp_path / "shared [x]")}
    other = shutil.copytree(workspace.root, tmp_path / "other")
    own = Path(run(other, "sturdy", "train", *own_corpus).stdout.strip())
    record = (own / "training.json").read_text()
    first = Path(run(".", "sturdy", "train", *own_corpus, "method=ft", env=shared).stdout.strip())
    second = run(other, "sturdy", "train", *own_corpus, "method=ft", env=shared)
    assert "0 to train, 2 already trained" in second.stderr
    assert Path(second.stdout.strip(), "training.json").read_text() == (first / "training.json").read_text()
    (kept,) = other.glob("runs/baseline-*.replaced-*/model/training.json")
    assert kept.read_text() == record != (own / "training.json").read_text()


@pytest.mark.cluster
def test_200_trials_leave_the_drivers_memory_flat(workspace, own_corpus):
    rates = ",".join(f"{n}e-5" for n in range(1, 201))
    settings = ("method=continued", "finetune.steps=2", f"finetune.lr={rates}", "evaluation.rates=0", "cluster.cpus=1")
    memory = []
    with subprocess.Popen(["sturdy", "sweep", "methods", *own_corpus, *settings], stderr=subprocess.PIPE) as sweep:
        for line in sweep.stderr:
            if line.startswith(b"finished"):
                memory.append(psutil.Process(sweep.pid).memory_info().rss / 1e6)
    print(f"driver memory in MB after 20, 100 and 200 trials: {memory[20]:.0f}, {memory[100]:.0f}, {memory[200]:.0f}")
    assert sweep.returncode == 0
    assert [each.info.status for each in runs(workspace)[1]] == ["FINISHED"] * 202
    assert memory[200] < 1.05 * memory[20]
