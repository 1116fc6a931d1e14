"""What `dvc repro` on the demo leaves behind: tables, models and runs."""

import csv
import ipaddress
import json
import re
from pathlib import Path

import pytest
from mlflow import MlflowClient
from safetensors.numpy import load_file

from sturdymt.config.settings import read_yaml
from sturdymt.tracking.store import tracking_uri
from sturdymt.workspace import Workspace

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("demo")]

METHODS = ["baseline", "continued", "ft", "taft", "cd", "dcd"]


@pytest.fixture(scope="module")
def rows(demo):
    with (demo.root / "reports/methods/results.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def client(demo):
    return MlflowClient(tracking_uri(Workspace(demo.root)))


def all_runs(client):
    return client.search_runs([client.get_experiment_by_name("sturdymt").experiment_id])


def row(rows, method, noise="clean", rate="0.0"):
    (found,) = (r for r in rows if (r["method"], r["split"], r["noise"], r["rate"]) == (method, "test", noise, rate))
    return found


def test_the_table_shows_the_damage_and_what_each_method_wins_back(demo, rows):
    grid = [("test", kind, rate) for kind in ("key", "swap") for rate in ("0.05", "0.1", "0.2", "0.3")]
    conditions = [("dev", "clean", "0.0"), ("dev", "key", "0.2"), ("test", "clean", "0.0"), *grid]
    assert [(r["method"], r["split"], r["noise"], r["rate"]) for r in rows] == [
        (method, *condition) for method in METHODS for condition in conditions
    ]
    assert all(abs(float(r["achieved_rate"]) - float(r["rate"])) < 0.005 for r in rows)
    noisy = {method: float(row(rows, method, "key", "0.3")["bleu"]) for method in METHODS}
    assert float(row(rows, "baseline")["bleu"]) > noisy["baseline"] + 15
    assert all(noisy[method] > max(noisy["baseline"], noisy["continued"]) for method in METHODS[2:])
    for text in (demo.stdout, (demo.root / "reports/methods/tables.md").read_text()):
        assert "demo (synthetic) de-en: test BLEU, key noise" in text
        assert re.search(rf"dcd .*[ *]{noisy['dcd']:.1f}\**†‡[ |]*\+{noisy['dcd'] - noisy['baseline']:.1f}", text)
    assert "sturdy ui" in demo.stderr
    assert not re.search("WARNING|INFO|Traceback|pid=", demo.stdout + demo.stderr)


def test_every_exported_model_has_the_parameters_of_the_baseline(demo, rows):
    weights = [load_file(demo.root / row(rows, method)["model"] / "model.safetensors") for method in METHODS]
    shapes = [{name: tensor.shape for name, tensor in model.items()} for model in weights]
    assert all(shape == shapes[0] for shape in shapes)
    assert len({model["embedding.weight"].tobytes() for model in weights}) == 6


def test_a_score_is_what_translate_and_score_give(demo, rows, run):
    wanted = row(rows, "taft", "swap", "0.2")
    (source,), (reference,) = (
        demo.root.glob("data/noisy/test-de-swap-0.2-*/test.de"),
        demo.root.glob("data/*/*/test.en"),
    )
    output = run(demo.root, "sturdy", "translate", wanted["model"], source).stdout
    scores = json.loads(run(demo.root, "sturdy", "score", "-", "--ref", reference, "--json", input=output).stdout)
    assert (scores["bleu"], scores["chrf"]) == pytest.approx((float(wanted["bleu"]), float(wanted["chrf"])), abs=0.1)
    by_uri = run(demo.root, "sturdy", "translate", f"runs:/{wanted['run_id']}/model", source).stdout
    assert by_uri == output


def test_mlflow_has_one_parent_and_one_whole_child_for_each_model(demo, rows, client, run):
    runs = {each.info.run_name: each for each in all_runs(client)}
    parent = runs.pop("methods (demo de-en)")
    assert sorted(runs) == sorted(f"{method} (demo de-en)" for method in METHODS)
    assert {each.info.status for each in all_runs(client)} == {"FINISHED"}
    report = {file.path for file in client.list_artifacts(parent.info.run_id)}
    assert report == {"index.html", "metrics.json", "plots", "results.csv", "tables.md", "tables.tex"}
    commit = run(demo.root, "git", "rev-parse", "HEAD").stdout.strip()
    for method in METHODS:
        child, expected = runs[f"{method} (demo de-en)"], row(rows, method, "key", "0.05")
        assert child.info.run_id == expected["run_id"]
        assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
        assert child.data.tags["mlflow.source.git.commit"] == commit
        assert (child.data.params["method"], child.data.params["train.steps"]) == (method, "200")
        assert child.data.metrics["test/bleu_key_05"] == float(expected["bleu"])
        assert child.data.metrics["tokens_per_second"] > 0
        (curve,) = (name for name in child.data.metrics if re.fullmatch(r"by_rate_\w+/bleu_key", name))
        points = {metric.step: metric.value for metric in client.get_metric_history(child.info.run_id, curve)}
        assert (sorted(points), points[5]) == ([0, 5, 10, 20, 30], float(expected["bleu"]))
        history = client.get_metric_history(child.info.run_id, "train/loss")
        assert sorted(metric.step for metric in history) == list(range(1, 201 if method == "baseline" else 101))
        files = {file.path for file in client.list_artifacts(child.info.run_id)}
        assert files == {"config.yaml", "model", "samples.json", "scores.json"}
        hashes = {used.dataset.name: used.dataset.digest for used in child.inputs.dataset_inputs}
        assert hashes == {name: read_yaml(demo.root / f"{name}.dvc")["outs"][0]["md5"] for name in hashes}
        assert len(hashes) == 2 + 9 + (method in METHODS[2:])


@pytest.mark.parametrize(("method", "weights"), [("cd", {"rep_mse": 0.25}), ("dcd", {"denoising": 0.1})])
def test_each_term_of_a_weighted_loss_has_a_curve(rows, client, method, weights):
    metrics = client.get_run(row(rows, method)["run_id"]).data.metrics
    ((term, beta),) = weights.items()
    total = (1 - beta) * metrics["train/loss_translation"] + beta * metrics[f"train/loss_{term}"]
    assert metrics[f"train/loss_{term}"] > 0
    assert metrics["train/loss"] == pytest.approx(total)


def test_the_same_job_again_trains_and_logs_nothing(demo, client, run):
    def state():
        runs = [
            (each.info.run_id, each.data.metrics, each.data.tags.get("mlflow.parentRunId")) for each in all_runs(client)
        ]
        files = [*demo.root.glob("runs/**/*.*"), *demo.root.glob("data/*/*/*"), *demo.root.glob("*.yaml")]
        files += demo.root.glob(".sturdy/reports/*/*/index.html")
        return runs, {file: file.stat().st_mtime_ns for file in files}

    before = state()
    plan = json.loads(run(demo.root, "sturdy", "sweep", "methods", "--dry-run", "--json").stdout)
    assert (plan["baselines"], plan["trials"], plan["cached"]) == (1, 5, 6)
    assert "0 to train, 6 already trained" in run(demo.root, "sturdy", "sweep", "methods").stderr
    again = run(demo.root, "dvc", "repro")
    assert (again.stdout.count("didn't change, skipping"), "0 to train" in again.stderr) == (3, True)
    assert Path(run(demo.root, "sturdy", "train", "method=cd").stdout.strip()).parent.name.startswith("cd-de-en")
    assert state() == before


def strangers(trace):
    """The traced calls that name an address other than loopback, or that look a name up."""
    for line in trace.splitlines():
        address = re.search(r'inet_addr\("([^"]+)"|inet_pton\(AF_INET6, "([^"]+)"', line)
        if address:
            host = ipaddress.ip_address((address[1] or address[2]).removeprefix("::ffff:"))
            if not host.is_loopback or "htons(53)" in line:
                yield line
        elif "systemd/resolve" in line:
            yield line


def test_the_trace_reader_catches_strangers():
    calls = [
        'connect(3, {sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("192.0.2.1")}, 16) = -1',
        'connect(3, {sa_family=AF_INET, sin_port=htons(53), sin_addr=inet_addr("127.0.0.53")}, 16) = 0',
        'bind(3, {sa_family=AF_INET6, sin6_port=htons(0), inet_pton(AF_INET6, "::", &sin6_addr)}, 28) = 0',
        'connect(3, {sa_family=AF_INET6, sin6_port=htons(9), inet_pton(AF_INET6, "::ffff:127.0.0.1", &sin6_addr)}, 28)',
    ]
    assert list(strangers("\n".join(calls))) == calls[:3]


def test_a_whole_sweep_stays_on_loopback(demo):
    if not demo.trace.exists():
        pytest.skip("strace is not installed")
    trace = demo.trace.read_text()
    assert len(set(re.findall(r"^(\d+) +connect\(.*127\.0\.0\.1", trace, re.MULTILINE))) > 3  # Ray's processes
    assert list(strangers(trace)) == []


def test_ray_leaves_nothing_in_the_home_folder(demo):
    assert not list(demo.home.glob("*ray*"))
