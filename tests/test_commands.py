"""Whole commands when things change or go wrong."""

import csv
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import psutil
import pytest
from mlflow import MlflowClient

from sturdymt.tracking.store import tracking_uri
from sturdymt.workspace import Workspace

pytestmark = pytest.mark.system

CHECKOUT = Path(__file__).parent.parent


def runs(workspace):
    client = MlflowClient(tracking_uri(workspace))
    return client, client.search_runs([client.get_experiment_by_name("sturdymt").experiment_id])


def statuses(workspace):
    return sorted((each.info.run_name.split(" (")[0], each.info.status) for each in runs(workspace)[1])


def write_params(settings):
    Path("params.yaml").write_text("sweep: methods\n" + "".join(f"{s.replace('=', ': ', 1)}\n" for s in settings))


def test_a_dry_run_needs_no_data_and_makes_nothing(workspace, run):
    environment = os.environ | {"STURDY_DATA_MIRROR": "nowhere"}
    command = ("sturdy", "sweep", "methods", "data=multi30k", "direction=de-en,en-de", "--dry-run", "--json")
    plan = json.loads(run(".", *command, env=environment).stdout)
    assert (plan["baselines"], plan["trials"], plan["cached"]) == (2, 10, 0)
    assert not any(Path(name).exists() for name in ("data", "runs", "mlflow.db"))


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("data.dev=corpus/none", "none.de"), ("data.test.de=corpus/train.de", "line counts differ"), ("seeed=2", "seed")],
)
def test_bad_input_is_refused_before_any_training(workspace, own_corpus, run, setting, cause):
    done = run(".", "sturdy", "sweep", "methods", *own_corpus, "data.test.en=corpus/test.en", setting, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
    assert done.stderr.count("\n") == 1
    assert not Path("runs").exists()


def test_init_overwrites_nothing(tmp_path, run):
    (tmp_path / ".gitignore").write_text("secret")
    assert "sturdy init" in run(tmp_path, "sturdy", "sweep", "methods", check=False).stderr
    run(tmp_path, "sturdy", "init", ".")
    assert (tmp_path / ".gitignore").read_text().startswith("secret\n")
    (tmp_path / "params.yaml").write_text("seed: 7\n")
    assert "already exists" in run(tmp_path, "sturdy", "init", ".", check=False).stderr
    assert (tmp_path / "params.yaml").read_text() == "seed: 7\n"


@pytest.mark.slow
def test_dvc_repro_reuses_a_sweep_and_notices_an_edit(workspace, own_corpus, run):
    write_params([*own_corpus, "method.beta=0.25"])
    Path("sweeps/methods.yaml").write_text("grid:\n  method: [ft, cd]\n")
    assert "3 to train" in run(".", "sturdy", "sweep", "methods").stderr
    first = run(".", "dvc", "repro")
    assert "0 to train, 3 already trained" in first.stderr
    assert "made " not in first.stderr

    write_params([*own_corpus, "method.beta=0.5"])
    second = run(".", "dvc", "repro")
    assert second.stdout.count("didn't change, skipping") == 3
    assert "1 to train, 2 already trained" in second.stderr

    train = Path("corpus/train.en")
    train.write_text(train.read_text().replace(".\n", "!\n", 1))
    assert "made data/vocabulary" in run(".", "dvc", "repro", "noise").stderr
    assert "cached: 0" in run(".", "sturdy", "sweep", "methods", "--dry-run").stdout


@pytest.mark.slow
def test_a_run_follows_its_model_through_rescoring_a_move_and_a_new_store(workspace, own_corpus, run):
    model = Path(run(".", "sturdy", "train", *own_corpus).stdout.strip()).relative_to(workspace.root)
    made = (model / "model.safetensors").stat().st_mtime_ns
    run(".", "sturdy", "train", *own_corpus, "evaluation.rates=[0.4]")
    (only,) = runs(workspace)[1]
    assert not any(math.isnan(only.data.metrics[name]) for name in ("test/bleu_key_20", "test/bleu_key_40"))

    moved = Workspace(workspace.root.rename(workspace.root.with_name("moved")))
    shutil.rmtree(moved.root / "mlruns")
    run(moved.root, "sturdy", "train", *own_corpus, "decoding.beam=2")
    (only,) = runs(moved)[1]
    assert [math.isnan(only.data.metrics[name]) for name in ("test/bleu_key_20", "test/bleu_key_40")] == [False, True]
    done = run(moved.root, "sturdy", "translate", f"runs:/{only.info.run_id}/model", input="Der Hund.\n")
    assert (done.stdout.count("\n"), done.stderr, workspace.root.exists()) == (1, "", False)

    other = f"sqlite:///{moved.root.parent}/other.db"
    run(moved.root, "sturdy", "train", *own_corpus, env=os.environ | {"MLFLOW_TRACKING_URI": other})
    (copy,) = MlflowClient(other).search_runs(["1"])
    assert copy.data.metrics["train/loss"] == only.data.metrics["train/loss"]
    assert (moved.root / model / "model.safetensors").stat().st_mtime_ns == made


@pytest.mark.slow
def test_a_new_baseline_outdates_what_came_from_the_old_one(workspace, own_corpus, run):
    run(".", "sturdy", "train", *own_corpus, "method=ft")
    assert "1 to train" in run(".", "sturdy", "train", *own_corpus, "--force").stderr
    assert "cached: 1" in run(".", "sturdy", "sweep", "methods", *own_corpus, "--dry-run").stdout
    assert "1 to train, 1 already" in run(".", "sturdy", "train", *own_corpus, "method=ft").stderr
    assert len(list(Path().glob("runs/ft-*.replaced-*/model/model.safetensors"))) == 1
    assert statuses(workspace) == [("baseline", "FINISHED")] * 2 + [("ft", "FINISHED")] * 2
    next(Path().glob("runs/baseline-*/model/model.safetensors")).unlink()
    assert "cached: 0" in run(".", "sturdy", "sweep", "methods", *own_corpus, "--dry-run").stdout


def test_a_trial_that_diverges_fails_alone(workspace, own_corpus, run):
    done = run(".", "sturdy", "sweep", "methods", *own_corpus, "method=ft", "train.lr=1e30,0.01", check=False)
    assert done.returncode == 1
    assert "2 of 4 models failed" in done.stderr
    assert statuses(workspace) == [
        *(("baseline train.lr=0.01", "FINISHED"), ("baseline train.lr=1e30", "FAILED")),
        *(("ft train.lr=0.01", "FINISHED"), ("ft train.lr=1e30", "FAILED"), ("methods", "FAILED")),
    ]
    assert any("diverged" in each.data.tags.get("sturdy.error", "") for each in runs(workspace)[1])
    assert "Training diverged" in Path("reports/methods/tables.md").read_text()
    with Path("reports/methods/results.csv").open() as file:
        assert {row["train.lr"] for row in csv.DictReader(file)} == {"0.01"}


@pytest.mark.parametrize("stop", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)])
def test_ctrl_c_stops_every_process_and_keeps_every_finished_model(workspace, own_corpus, run, stop):
    command = [
        "sturdy",
        "sweep",
        "methods",
        *own_corpus,
        "method=ft",
        "finetune.steps=200",
        "train.checkpoint_every=50",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as sweep:
        while not list(Path().glob("runs/ft-*/checkpoints/step-*050.safetensors")):
            assert sweep.poll() is None, sweep.stderr.read()
            time.sleep(0.02)
        started = psutil.Process(sweep.pid).children(recursive=True)
        (os.killpg if stop == signal.SIGINT else os.kill)(sweep.pid, stop)  # a terminal's, or a scheduler's
        assert "Traceback" not in sweep.communicate(timeout=60)[1]
    assert sweep.returncode == 130
    assert len(started) > 3
    assert [p for p in psutil.wait_procs(started, timeout=2)[1] if p.status() != psutil.STATUS_ZOMBIE] == []
    assert statuses(workspace) == [("baseline", "FINISHED"), ("ft", "KILLED"), ("methods", "KILLED")]

    assert "1 to train, 1 already trained" in run(".", *command).stderr
    assert statuses(workspace) == [("baseline", "FINISHED"), ("ft", "FINISHED"), ("methods", "FINISHED")]
    client, found = runs(workspace)
    (ft,) = (each for each in found if each.info.run_name.startswith("ft"))
    assert sorted(m.step for m in client.get_metric_history(ft.info.run_id, "train/loss")) == list(range(1, 201))


LITTER = """
import threading, time
from sturdymt.sweep.connection import local_ray

def litter(refs):
    while refs:
        cycle = [refs.pop()]
        cycle.append(cycle)
        cycle = [[] for _ in range(1000)]
        time.sleep(0.0001)

with local_ray():
    import ray
    thread = threading.Thread(target=litter, args=([ray.put(0) for _ in range(500)],))
    thread.start()
thread.join()
"""


def test_garbage_that_another_thread_collects_does_not_end_a_sweep(tmp_path, run):
    """Tracking has such a thread. Ray would exit with 1 before the report is written."""
    assert run(tmp_path, sys.executable, "-c", LITTER, check=False).returncode == 0


@pytest.mark.parametrize("origin", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_installed_package_runs_the_main_job(tmp_path, run, origin):
    source = tmp_path / "source"
    source.mkdir()
    for name in ("platform", "models", "sweeps"):
        shutil.copytree(CHECKOUT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "dvc.yaml", "params.yaml"):
        shutil.copy(CHECKOUT / name, source)
    if origin == "wheel":
        run(source, "python", "-m", "build", "--no-isolation")  # builds the wheel from the sdist
        (package,) = source.glob("dist/*.whl")
    else:
        run(source, "git", "init")
        run(source, "git", "add", ".")
        run(source, "git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-m", "Start")
        package = f"git+{source.as_uri()}"
    # The new environment borrows this one's libraries, but not its editable SturdyMT.
    venv = tmp_path / "venv"
    run(tmp_path, sys.executable, "-m", "venv", "--without-pip", venv)
    (site,) = venv.glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    options = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")
    run(tmp_path, venv / "bin/python", "-m", "pip", "install", *options, package)
    shutil.rmtree(source)
    assert str(site) in run(tmp_path, venv / "bin/python", "-c", "import sturdymt; print(sturdymt)").stdout

    environment = os.environ | {"PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    run(tmp_path, venv / "bin/sturdy", "init", "work", env=environment)
    with (tmp_path / "work/params.yaml").open("a") as params:
        params.write("train.steps: 4\nevaluation.rates: [0.3]\ndecoding.beam: 1\n")
    assert "dcd" in run(tmp_path / "work", "dvc", "repro", env=environment).stdout
    assert len(list(tmp_path.glob("work/runs/*/model"))) == 6
