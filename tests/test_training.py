"""The loop, on the real DeepSpeed engine."""

from types import SimpleNamespace

import pytest
import torch

from sturdymt.config.schema import Cluster, Phase
from sturdymt.config.sweeps import load_sweep
from sturdymt.data.store import open_store
from sturdymt.data.stream import Stream
from sturdymt.inference.translator import Translator
from sturdymt.inference.weights import load_network, save_model
from sturdymt.sweep.graph import graph, make_trials
from sturdymt.training.checkpoints import Checkpoint, Checkpoints
from sturdymt.training.fit import fit
from sturdymt.training.hardware import Hardware
from sturdymt.training.masters import Masters
from sturdymt.training.optimizers import make_optimizer
from sturdymt.training.schedules import learning_rate
from sturdymt_models.errors import UserError


class Stop(Exception):
    pass


def train(trial, folder=None, stop_at=None, until=None):
    def report(curve):
        if curve[-1]["step"] == stop_at:
            raise Stop

    stream, checkpoints = Stream(trial.root, trial.config, trial.data), Checkpoints(folder or trial.folder)
    start = trial.baseline and load_network(trial.baseline.model)
    trained = fit(trial.config, stream, start, checkpoints, report, until)
    save_model(trial.model, trial.config, stream.sides, *trained)
    return trained


def test_noam_is_the_formula_of_vaswani_et_al():
    phase = Phase(steps=100_000, schedule="noam", lr=(512 * 4000) ** -0.5, warmup=0.04)
    for step in (1, 100, 4000, 4001, 100_000):
        assert learning_rate(phase, step) == pytest.approx(512**-0.5 * min(step**-0.5, step * 4000**-1.5))


def test_the_staircase_halves_every_5000_of_50000_steps():
    phase = Phase(steps=50_000, schedule="staircase", lr=0.001, warmup=0)
    assert [learning_rate(phase, s) for s in (1, 5000, 5001, 10_001, 50_000)] == [1e-3, 1e-3, 5e-4, 2.5e-4, 1e-3 / 512]


def test_the_linear_schedule_rises_holds_and_falls():
    phase = Phase(steps=100, schedule="linear", lr=1, warmup=0.1)
    assert [learning_rate(phase, step) for step in (5, 10, 41, 71, 100)] == pytest.approx([0.5, 1, 1, 0.5, 1 / 60])


def test_muon_follows_the_one_in_torch():
    torch.manual_seed(0)
    ours = torch.nn.Sequential(torch.nn.Linear(8, 24), torch.nn.Linear(24, 8), torch.nn.Linear(8, 24))
    theirs = [layer.weight.detach().clone().requires_grad_() for layer in ours]
    start = [weight.detach().clone() for weight in theirs]
    optimizer = make_optimizer(ours, SimpleNamespace(optimizer="muon", momentum=0.9, weight_decay=0.1), torch.float32)
    reference = torch.optim.Muon(theirs, lr=0.01, momentum=0.9, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for group in optimizer.param_groups:
        group["lr"] = 0.01
    for _ in range(5):
        for layer, weight in zip(ours, theirs, strict=True):
            weight.grad = torch.randn_like(weight)
            layer.weight.grad = weight.grad.clone()
        optimizer.step()
        reference.step()
    for layer, weight, before in zip(ours, theirs, start, strict=True):
        assert (layer.weight - weight).norm() < 0.03 * (weight - before).norm()  # torch's iterates in bf16


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU is chosen first")
def test_bf16_is_never_emulated(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    assert Hardware.choose(Cluster()).dtype == torch.float32
    with pytest.raises(UserError, match="no native bf16"):
        Hardware.choose(Cluster(precision="bf16"))


@pytest.mark.parametrize(
    "settings",
    [
        ["method=cd", "model.architecture=convt", "finetune.average=4", "finetune.average_every=0.25"],
        ["method=taft", "segmentation=word", "cluster.precision=fp32", "cluster.accumulation=2"],
        ["method=dcd", "segmentation=char", "train.optimizer=adam", "cluster.zero=1"],
        ["method=cd", "train.optimizer=adam", "cluster.zero=2"],
        ["method=dcd", "train.optimizer=adam", "cluster.zero=3"],
        ["method=ft", "train.optimizer=adam", "cluster.zero=2", "cluster.offload=true"],
        ["method=cd", "train.optimizer=adam", "cluster.zero=3", "cluster.offload=true"],
    ],
    ids=" ".join,
)
def test_a_resumed_run_gives_the_same_bits(planned, own_corpus, tmp_path, settings):
    shared = ("model.dropout=0.2", "noise.fresh=true", "finetune.steps=12", "train.checkpoint_every=4")
    baseline, trial = planned(*own_corpus, *shared, "train.batch_tokens=2000", *settings)[0]
    start, whole, folder = train(baseline).weights, train(trial), tmp_path / "checkpoints"
    for stop_at in (6, 11):
        with pytest.raises(Stop):
            train(trial, folder, stop_at)
    assert Checkpoints(folder).latest().step == 8
    resumed = train(trial, folder)
    torch.testing.assert_close(resumed.weights, whole.weights, rtol=0, atol=0)
    assert not any(value.equal(start[name]) for name, value in whole.weights.items() if value.ndim > 1)
    curves = [[(point["step"], point["loss"]) for point in each.record["curve"]] for each in (whole, resumed)]
    assert curves[0] == curves[1]


def test_every_method_trains_and_translates_with_every_source(planned, own_corpus):
    sources = (
        "segmentation=word,char",
        "model.architecture=transformer,convt",
        "train.steps=2",
        "train.batch_tokens=64",
    )
    trials = planned(*own_corpus, *sources, "method=ft,taft,cd,dcd")[0]
    assert len(trials) == 3 * 5  # ConvT reads characters whatever the segmentation
    for trial in trials:
        weights = train(trial).weights
        assert trial.trained
        if trial.baseline:
            before = load_network(trial.baseline.model).state_dict()
            assert weights.keys() == before.keys() - {"output.weight"}
            assert not any(value.equal(before[name]) for name, value in weights.items() if value.ndim > 1)
        else:
            translator = Translator.load(trial.model, trial.config.decoding, 1)
            assert [bool(line) for line in translator.translate(["Der Hnud 🙂", ""])] == [True, False]
            assert (translator.decoder.name == "torch") == (trial.config.model.architecture == "convt")


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", ["segmentation=word", "segmentation=bpe", "segmentation=char", "model.architecture=convt"]
)
def test_the_papers_model_takes_steps_with_every_method(workspace, mirror, source):
    """`paper1` itself, but for the corpus, the batch and the number of steps."""
    shorter = ["data=multi30k", "direction=de-en", "train.steps=3", "finetune.steps=3", "train.batch_tokens=256"]
    (workspace.sweeps / "paper1.yaml").write_text((workspace.sweeps / "paper1.yaml").read_text().partition("cases:")[0])
    sweep = load_sweep(workspace, "paper1", [*shorter, "train.average=1", source, "method=continued,ft,taft,cd,dcd"])
    with open_store(workspace, lambda stored: None) as store:
        baseline, *others = make_trials(store, graph(workspace, sweep))
    start = train(baseline).weights
    assert sum(map(torch.numel, start.values())) > 55_000_000
    for trial in others:
        stream, unsaved = Stream(trial.root, trial.config, trial.data), SimpleNamespace(latest=lambda: None, save=id)
        weights, record = fit(trial.config, stream, load_network(baseline.model), unsaved, id)
        assert [0 < point["loss"] < 15 for point in record["curve"]] == [True] * 3
        assert not any(value.equal(start[name]) for name, value in weights.items() if value.ndim > 1)


def test_an_averaged_model_is_the_mean_of_the_last_weights(planned, own_corpus):
    plain, averaged = planned(*own_corpus, "method=baseline", "train.average=1,3", "train.average_every=0.25")[0]
    moments = [train(plain, until=step).weights for step in (4, 6, 8)]
    mean = {name: sum(weights[name] for weights in moments) / 3 for name in moments[0]}
    torch.testing.assert_close(train(averaged).weights, mean)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("clip", "moved"), [(0, [3, 4]), (10, [3, 4]), (1, [0.6, 0.8])])
def test_gradients_are_clipped_as_one_vector(dtype, clip, moved):
    weights = [torch.nn.Parameter(torch.zeros(1)) for _ in range(3)]
    optimizer = torch.optim.SGD([{"params": weights[:1]}, {"params": weights[1:]}], lr=1)
    masters = Masters(optimizer, dtype, clip)
    (-3 * weights[0] - 4 * weights[1]).backward()
    with masters.updating():
        optimizer.step()
    assert [masters[weight].item() for weight in weights] == pytest.approx([*moved, 0])
    assert all(weight.equal(masters[weight].to(dtype)) for weight in weights)


@pytest.mark.parametrize("name", ["adam", "muon"])
def test_weight_decay_leaves_a_frozen_layer_alone(name):
    layers = torch.nn.Sequential(torch.nn.Linear(4, 4).requires_grad_(False), torch.nn.Linear(4, 4))
    start = [layer.weight.detach().clone() for layer in layers]
    optimizer = make_optimizer(layers, SimpleNamespace(optimizer=name, momentum=0.9, weight_decay=0.5), torch.bfloat16)
    masters = Masters(optimizer, torch.bfloat16, clip=1)
    optimizer.param_groups[0]["lr"] = 0.1
    layers(torch.ones(4, dtype=torch.bfloat16)).sum().backward()
    with masters.updating():
        optimizer.step()
    assert [masters[layer.weight].equal(before) for layer, before in zip(layers, start, strict=True)] == [True, False]


def test_masters_keep_what_bf16_would_round_away(planned, own_corpus):
    baseline, trial = planned(*own_corpus, "method=continued", "finetune.lr=1e-6")[0]
    start, end = (train(each).weights["embedding.weight"] for each in (baseline, trial))
    assert not start.equal(start.bfloat16().float())
    assert 0 < (end - start).abs().max() < 1e-5


def test_divergence_is_an_error_and_leaves_no_model(planned, own_corpus):
    (trial,) = planned(*own_corpus, "method=baseline", "train.lr=1e30")[0]
    with pytest.raises(UserError, match=r"diverged.*Lower train.lr"):
        train(trial)
    assert not trial.trained


@pytest.mark.parametrize("damage", [lambda data: data[:-5], lambda data: data[:-1] + b"\x01", lambda data: b""])
def test_old_checkpoints_are_pruned_and_a_damaged_one_is_passed_over(tmp_path, damage):
    checkpoints = Checkpoints(tmp_path)
    for step in (1, 2, 3):
        checkpoints.save(Checkpoint(step, {"weights": {"w": torch.full((9,), float(step))}}, [{"step": step}]))
    _, newest = sorted(tmp_path.iterdir())
    newest.write_bytes(damage(newest.read_bytes()))
    latest = checkpoints.latest()
    assert (latest.step, latest.state["weights"]["w"][0], latest.curve) == (2, 2, [{"step": 2}])
