"""Sweeps submitted to two nodes, while things die."""

import csv
import json
import os
import secrets
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from safetensors.numpy import load_file

from sturdymt.inference.card import read_training

pytestmark = pytest.mark.cluster

PLUGIN = """
from helper import SEVEN
from sturdymt.api import NoiseKind
from sturdymt_models.objectives.dcd import DualChannel

class Mine(DualChannel):
    pass

class Echo(NoiseKind):
    def prepare(self, word):
        return lambda draw: word + "zz"

class Seven:
    def __call__(self, sources, translations, references):
        return [SEVEN] * len(translations)
"""


@pytest.fixture
def laptop(cluster, servers, own_corpus, monkeypatch):
    """A workspace with a corpus that the nodes cannot see, and with a storage and an experiment of its own."""
    name, password = secrets.token_hex(4), secrets.token_hex(8)
    tracking = servers.tracking.replace("://", f"://me:{password}@")
    variables = cluster.environment | {"STURDY_STORAGE": f"s3://bucket/{name}", "MLFLOW_TRACKING_URI": tracking}
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    settings = [*own_corpus, f"tracking.experiment={name}", "train.optimizer=adam", "train.lr=3e-3"]
    return SimpleNamespace(
        name=name,
        settings=settings,
        sweep=["sturdy", "sweep", "methods", "--address", cluster.address, *settings],
        secrets=[password, cluster.token, *servers.secrets.values()],
    )


def rows():
    with Path("reports/methods/results.csv").open() as file:
        return list(csv.DictReader(file))


def statuses(servers, laptop):
    return sorted((run.info.run_name.split(" (")[0], run.info.status) for run in servers.runs(laptop.name)[1])


def test_a_submitted_trial_spans_both_nodes_and_everything_arrives(cluster, servers, laptop, run, wait_for):
    Path("mine.py").write_text(PLUGIN)
    Path("helper.py").write_text("SEVEN = 7.0\n")
    Path("conf/method").mkdir(parents=True)
    Path("conf/method/mine.yaml").write_text("name: mine\n_target_: mine.Mine\nalpha: 0.9\nbeta: 0.1\n")
    with Path("sweeps/methods.yaml").open("a") as file:
        file.write("settings:\n  evaluation.metrics: {seven: {_target_: mine.Seven}}\n")
    run(".", "git", "add", ".")
    run(".", "git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-m", "Start")
    own = ["method=mine", "noise._target_=mine.Echo", "noise.fresh=true"]
    command = [*laptop.sweep, *own, "cluster=2-cpu-nodes", "cluster.zero=2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
        wait_for(lambda: all(cluster.ranks()), first, pause=0.5)
        first.send_signal(signal.SIGHUP)  # the laptop goes away
        output = first.stderr.read()
    second = run(".", *command)
    assert "running already" in second.stderr
    assert "finished mine" in second.stderr
    assert "files de-en: test BLEU, natural noise" in second.stdout

    assert statuses(servers, laptop) == [("baseline", "FINISHED"), ("methods", "FINISHED"), ("mine", "FINISHED")]
    client, runs = servers.runs(laptop.name)
    commit = run(".", "git", "rev-parse", "HEAD").stdout.strip()
    for row in rows():
        tags = client.get_run(row["run_id"]).data.tags
        assert (tags["sturdy.ranks"], tags["mlflow.source.git.commit"]) == ("2", commit)
        files = {file.path for file in client.list_artifacts(row["run_id"])}
        assert files == {"config.yaml", "model", "scores.json"}  # and no sentence of the user's
    assert {float(row["seven"]) for row in rows()} == {7}
    model, run_id = rows()[-1]["model"], rows()[-1]["run_id"]
    translations = [
        run(".", "sturdy", "translate", m, "corpus/dev.de").stdout for m in (model, f"runs:/{run_id}/model")
    ]
    assert translations[0] == translations[1]
    assert translations[0].count("\n") == 20
    assert not servers.s3.glob(f"bucket/{laptop.name}/runs/*/checkpoints/*")
    assert "0 to train" in run(".", "sturdy", "sweep", "methods", *laptop.settings, *own).stderr

    run(".", "dvc", "repro", "inputs")
    texts = [
        output + second.stderr + second.stdout,
        repr(runs),
        run(".", "ray", "job", "list", "--address", cluster.address).stdout,
    ]
    files = [*Path().rglob("*"), *(servers.folder / "artifacts").rglob("*"), *cluster.logs()]
    contents = [text.encode() for text in texts] + [file.read_bytes() for file in files if file.is_file()]
    contents += servers.s3.cat(f"bucket/{laptop.name}", recursive=True, on_error="omit").values()
    assert not [secret for secret in laptop.secrets for content in contents if secret.encode() in content]


def test_killing_a_worker_a_node_and_the_driver_loses_nothing(cluster, servers, laptop, run, wait_for):
    steps, every = 1200, 40
    settings = ["method=cd", "cluster=2-cpu-nodes", "model.dropout=0.1", "noise.fresh=true"]
    command = [*laptop.sweep, *settings, f"finetune.steps={steps}", f"train.checkpoint_every={every}"]

    def saved():
        names = servers.s3.glob(f"bucket/{laptop.name}/runs/cd-*/checkpoints/step-*")
        return max((int(Path(name).stem.removeprefix("step-")) for name in names), default=0)

    kept = []

    def goes_on(sweep):
        before = saved()
        kept.append(before)
        wait_for(lambda: saved() >= before + 2 * every, sweep)

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as sweep:
        goes_on(sweep)
        (baseline,) = servers.s3.glob(f"bucket/{laptop.name}/runs/baseline-*/model/training.json")
        trained = servers.s3.cat(baseline)
        cluster.ranks()[0][0].kill()
        goes_on(sweep)
        cluster.kill_node()
        cluster.start()
        goes_on(sweep)
        cluster.driver().kill()
        output = sweep.communicate(timeout=120)[1]
    assert sweep.returncode == 1
    assert output.count("restarts from its last checkpoint") == 2
    assert "The same command resumes it" in output
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as sweep:
        goes_on(sweep)
        assert "1 to train, 1 already trained" in sweep.communicate(timeout=300)[1]
    assert sweep.returncode == 0
    assert servers.s3.cat(baseline) == trained
    assert statuses(servers, laptop) == [("baseline", "FINISHED"), ("cd", "FINISHED"), ("methods", "FINISHED")]
    history = servers.runs(laptop.name)[0].get_metric_history(rows()[-1]["run_id"], "train/loss")
    assert sorted(metric.step for metric in history) == sorted({*range(6, steps + 1, 6), *range(every, steps, every)})

    curve = read_training(Path(rows()[-1]["model"]))["curve"]
    resumed = [point["step"] for point in curve if "resumed" in point]
    assert all(step >= last for step, last in zip(resumed, kept[1:], strict=True))  # the checkpoints at the kills

    interrupted = load_file(f"{rows()[-1]['model']}/model.safetensors")
    run(".", *command, "--force")
    whole = load_file(f"{rows()[-1]['model']}/model.safetensors")
    assert all((interrupted[name] == whole[name]).all() for name in whole)


def test_a_job_searches_and_stops_models_and_the_laptop_agrees(cluster, servers, laptop, run):
    Path("conf/method").mkdir(parents=True)
    Path("conf/method/plain.yaml").write_text("defaults: [baseline, _self_]\nname: plain\n")
    Path("sweeps/methods.yaml").write_text(
        "settings: {method: plain}\nstopping: {rungs: 1}\n"
        "search: {sampler: optuna, samples: 5, seed: 1, space: {train.lr: {low: 0.000001, high: 0.02}}}"  # 3rd: ~0
    )
    settings = [*(each for each in laptop.settings if not each.startswith("train.lr")), "train.steps=200"]
    run(".", "sturdy", "sweep", "methods", "--address", cluster.address, *settings)
    found, table = statuses(servers, laptop), rows()
    ends = sorted(status for name, status in found if name.startswith("plain"))
    assert (len(ends), {*ends}) == (5, {"FINISHED", "KILLED"})
    assert len({row["run_id"] for row in table}) == ends.count("FINISHED")
    here = run(".", "sturdy", "sweep", "methods", *settings).stderr
    assert (here.count("stopped early"), "finished" in here) == (ends.count("KILLED"), False)
    assert (statuses(servers, laptop), rows()) == (found, table)


def test_a_model_on_two_nodes_pauses_at_its_rung(servers, laptop, run):
    run(".", *laptop.sweep, "method=baseline", "cluster=2-cpu-nodes", "stopping.rungs=1")
    curve = read_training(Path(rows()[0]["model"]))["curve"]
    assert [point["step"] for point in curve if "resumed" in point] == [4]
    assert statuses(servers, laptop) == [("baseline", "FINISHED"), ("methods", "FINISHED")]


def test_ctrl_c_stops_the_job(cluster, servers, laptop, wait_for):
    command = [*laptop.sweep, "method=baseline", "train.steps=100000", "train.checkpoint_every=20"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as sweep:
        wait_for(lambda: servers.s3.glob(f"bucket/{laptop.name}/runs/*/checkpoints/step-*"), sweep)
        driver = cluster.driver()
        sweep.send_signal(signal.SIGINT)
        assert "Stopping sturdy-" in sweep.communicate(timeout=60)[1]
    wait_for(lambda: not driver.is_running(), seconds=60)
    assert statuses(servers, laptop) == [("baseline", "KILLED"), ("methods", "KILLED")]


def test_plain_ray_job_submit_works(cluster, servers, laptop, run):
    variables = {"STURDY_STORAGE": os.environ["STURDY_STORAGE"], "MLFLOW_TRACKING_URI": servers.tracking}
    options = [
        "--address",
        cluster.address,
        "--working-dir",
        ".",
        "--runtime-env-json",
        json.dumps({"env_vars": variables}),
    ]
    done = run(
        ".", "ray", "job", "submit", *options, "--", "sturdy", "sweep", "methods", "method=ft,taft", *laptop.settings
    )
    assert "files de-en: test BLEU, key noise" in done.stdout
    assert statuses(servers, laptop) == [(name, "FINISHED") for name in ("baseline", "ft", "methods", "taft")]
    assert servers.s3.cat(f"bucket/{laptop.name}/reports/methods/results.csv").count(b"\n") == 1 + 3 * 5


def test_more_gpus_than_the_cluster_can_have_fail_at_once(servers, laptop, run):
    done = run(".", *laptop.sweep, "cluster=32-gpus", check=False, timeout=60)
    assert done.returncode == 1
    assert "needs 4 node(s) with 8 GPUs" in done.stderr
    assert statuses(servers, laptop) == [("methods", "FAILED")]


def test_doctor_checks_every_node_and_the_way_between(cluster, laptop, run):
    lines = run(".", "sturdy", "doctor", "--address", cluster.address).stdout.splitlines()
    assert "ok    all-reduce: 2 node(s) agree over Gloo" in lines
    assert sum(line.startswith("ok") and "storage: s3://" in line for line in lines) == 3
    for variable, cause in (("AWS_SECRET_ACCESS_KEY", "FAIL  storage"), ("RAY_AUTH_TOKEN", "Set RAY_AUTH_TOKEN")):
        environment = os.environ | {variable: "wrong-value"}
        done = run(".", "sturdy", "doctor", "--address", cluster.address, env=environment, check=False)
        assert done.returncode == 1
        assert cause in done.stdout + done.stderr


def test_a_storage_that_is_down_for_a_while_only_pauses_the_sweep(servers, laptop, wait_for):
    command = [*laptop.sweep, "method=ft", "train.steps=400", "train.checkpoint_every=20"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as sweep:
        wait_for(lambda: servers.s3.glob(f"bucket/{laptop.name}/runs/*/checkpoints/step-*"), sweep)
        servers.kill_s3()
        time.sleep(30)
        servers.start_s3()
        output = sweep.communicate(timeout=300)[1]
    assert (sweep.returncode, "restarts" in output) == (0, False), output


def test_a_cluster_and_a_laptop_that_need_one_baseline_train_it_once(servers, laptop, run, wait_for):
    settings = ["train.steps=1000", "finetune.steps=4", "train.checkpoint_every=50"]
    with subprocess.Popen([*laptop.sweep, *settings, "method=ft"], stderr=subprocess.PIPE, text=True) as sweep:
        wait_for(lambda: servers.s3.glob(f"bucket/{laptop.name}/runs/*/checkpoints/step-*"), sweep)
        local = run(".", "sturdy", "train", *laptop.settings, *settings, "method=cd")
        output = sweep.communicate(timeout=300)[1]
    assert sweep.returncode == 0, output
    assert "waits for another sweep" in local.stderr
    assert not any("resumed" in point for point in read_training(Path(rows()[0]["model"]))["curve"])
    assert statuses(servers, laptop) == [(name, "FINISHED") for name in ("baseline", "cd", "ft", "methods")]


def test_a_storage_that_the_nodes_do_not_share_is_named(laptop, run, tmp_path):
    done = run(".", *laptop.sweep, env=os.environ | {"STURDY_STORAGE": str(tmp_path / "mine")}, check=False)
    assert (done.returncode, "is not the storage that the submitter uses" in done.stderr) == (1, True)


def test_a_tracking_server_that_is_down_for_a_minute_loses_nothing(servers, laptop, wait_for):
    command = [
        "sturdy",
        "sweep",
        "methods",
        *laptop.settings,
        "method=ft",
        "train.steps=800",
        "train.checkpoint_every=50",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as sweep:
        wait_for(lambda: list(Path().glob("runs/*/checkpoints/step-*")), sweep)
        servers.kill_mlflow()
        try:
            time.sleep(60)
            wait_for(lambda: len(list(Path().glob("runs/*/model"))) == 2, sweep)  # training goes on
        finally:
            servers.start_mlflow()
        assert "Training goes on" in sweep.communicate(timeout=120)[1]
    assert sweep.returncode == 0
    assert statuses(servers, laptop) == [("baseline", "FINISHED"), ("ft", "FINISHED"), ("methods", "FINISHED")]
    client = servers.runs(laptop.name)[0]
    for row, steps in ((rows()[0], 800), (rows()[-1], 400)):
        logged = sorted(metric.step for metric in client.get_metric_history(row["run_id"], "train/loss"))
        assert logged == sorted({*range(steps // 200, steps + 1, steps // 200), *range(50, steps, 50)})


def test_a_noise_model_trains_on_both_nodes_before_the_models_that_need_it(servers, laptop, run):
    clean = Path("corpus/train.de").read_text()
    Path("chat.clean").write_text(clean)
    Path("chat.noisy").write_text(clean.lower())
    noise = ["noise=vae", "noise.fresh=true", "corpus=files", "corpus.train=chat", "corpus.lang=de"]
    run(".", *laptop.sweep, "method=ft", "cluster=2-cpu-nodes", *noise, "generator.train.steps=20")
    assert statuses(servers, laptop) == [(name, "FINISHED") for name in ("baseline", "ft", "methods", "vae")]
    (row,) = csv.DictReader(Path("reports/methods/noise.csv").read_text().splitlines())
    client, _ = servers.runs(laptop.name)
    assert client.get_run(row["run_id"]).data.tags["sturdy.ranks"] == "2"
    assert {file.path for file in client.list_artifacts(row["run_id"])} == {"config.yaml", "scores.json"}  # no text
    assert len([*Path("data/generated").glob("*.dvc")]) == 1
