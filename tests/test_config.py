from pathlib import Path

import pytest

from sturdymt.config import reference
from sturdymt.config.sweeps import load_single, load_sweep
from sturdymt.sweep.graph import graph
from sturdymt_models.errors import UserError
from sturdymt_models.noise.mixtures import weights


def names(workspace, *settings):
    return [node.name.split(" (")[0] for node in graph(workspace, load_sweep(workspace, "methods", settings))]


def config(workspace, *settings):
    return load_single(workspace, settings).points[0].config


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("train.stpes=5", "Unknown setting 'train.stpes'. Did you mean 'train.steps'?"),
        ("mehtod=ft", "Did you mean 'method'?"),
        ("method=tafft", "Unknown method 'tafft'. Did you mean 'taft'?"),
        ("method=xyz", "Choose from: augmented, backtranslate, baseline, cd,"),
        ("data=../config", "Unknown data"),
        ("noise.rate=30", "noise.rate=30 is not allowed: it must be less than or equal to 1."),
        ("noise.rate=nan", "noise.rate=nan is not allowed"),
        ("evaluation.rates=[0.1,-1]", "evaluation.rates=-1 is not allowed"),
        ("evaluation.kinds=[key,swop]", "Unknown noise kind 'swop'. Did you mean 'swap'?"),
        ("noise=natural-unseen", "kept out of all training"),
        ("evaluation.dev_kind=natural-unseen", "kept out of all training and all choices"),
        ("train.steps=many", "train.steps=many is not allowed: it must be a valid integer"),
        ("train.steps=0", "train.steps=0 is not allowed"),
        ("train=5", "train is a section"),
        ("method.alpha=-1", "method.alpha=-1 is not allowed"),
        ("model.heads=5", "model.heads=5 must divide model.dim=64"),
        ("direction=german", "as in direction=de-en"),
        ("direction=de-de", "two different language codes"),
        ("data=files", "data.train is not set"),
        ("data.train=mine", "add data=files"),
        ("data.name=../x", "data.name=../x is not allowed"),
        ("cluster.zero=2", "set cluster.zero=0 or train.optimizer=adam"),
        ("decoding.beam=1,4", "decoding.beam makes no new model"),
        ("noise.protect=true,false", "noise.protect changes the test sets too"),
        ("seed", "Write key=value"),
        ("direction=de-fr", "data=demo has only de, en"),
        ("method.beta=null", "method.beta=null is not allowed"),
        ("method.alpha=2", "with method.alpha above 1, give method.beta a number"),
        ("search.samples=3", "Check search.space in the sweep: it is not set."),
        ("stopping.rung=3", "Did you mean 'stopping.rungs'?"),
        ("stopping.reduction=1", "Check stopping.reduction in the sweep: it must be greater than or equal to 2."),
        ("method.options.keep=1", "No method of this sweep has method.options.keep"),
        ("zzz=1", "Choose from: cluster, corpus, data, decoding,"),
        ("method._target_=nowhere.Mine", "names no module"),
        ("method._target_=sturdymt_models.objectives.tuft.Tuft", "names no module"),
    ],
)
def test_a_mistake_is_named_in_one_line(workspace, setting, message):
    with pytest.raises(UserError) as error:
        names(workspace, setting)
    assert message in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid:\n  method: [ft\n", "is not valid YAML"),
        ("grid:\n  seed: [1]\n  seed: [2]\n", "line 3, is not valid YAML"),
        ("grid: " + "[" * 5000, "is not valid YAML"),
        ("gird:\n  seed: [1]\n", "Did you mean 'grid'?"),
        ("grid:\n  sede: [1]\n", "Did you mean 'seed'?"),
        ("grid:\n  seed: []\n", "no value for seed"),
        ("settings:\n  seed: [1, 2]\n", "list them under `grid`"),
        ("cases: [ft]\n", "Each case in"),
        ("cases: [{decoding.beam: 1}, {decoding.beam: 2}]\n", "decoding.beam makes no new model"),
        ("search: {samples: 2, space: {train.lr: {low: 2, high: 1}}}", "search.space.train.lr in the sweep: list its"),
        ("search: {samples: 2, space: {train.rl: [1]}}", "Did you mean 'train.lr'?"),
        ("search: {samples: 2, space: {model.dropout: {low: 0, high: 1}}}", "model.dropout=1 is not allowed"),
        ("search: {samples: 2, space: {direction: {low: 0, high: 1}}}", "direction=0 is not allowed"),
        ("search: {samples: 2, space: {seed: [1]}}\ngrid: {seed: 1}", "seed is in the grid and in search.space"),
        ("search: {samples: 2, sampler: optuna, space: {seed: [1, 2]}}", "Optuna cannot draw seed"),
        ("search: {samples: 9, space: {model.dim: {low: 32, high: 64}}}", "A draw of the search is not possible"),
        ("search: {samples: 20000, space: {seed: [1, 2]}}", "the limit is 10,000"),
        ("- ft\n", "must hold `key: value` lines"),
        (f"grid:\n  seed: {[*range(200)]}\n  train.steps: {[*range(1, 200)]}\n", "the limit is 10,000"),
    ],
)
def test_a_bad_sweep_file_is_refused(workspace, text, message):
    (workspace.sweeps / "methods.yaml").write_text(text)
    with pytest.raises(UserError) as error:
        names(workspace)
    assert message in str(error.value)


def test_later_layers_win(workspace):
    workspace.params.write_bytes(b"\xef\xbb\xbfseed: 5\r\ntrain: {steps: 10, lr: 1e-3, clip: 2}\r\n")
    (workspace.sweeps / "mine.yaml").write_text(
        "settings:\n  train.steps: 20\n  train.clip: 3\ngrid:\n  seed: [6, 7]\n"
    )
    points = load_sweep(workspace, "mine", ["train.clip=4"]).points
    assert [point.config.seed for point in points] == [6, 7]
    train = points[0].config.train
    assert (train.lr, train.steps, train.clip, points[0].config.finetune.steps) == (0.001, 20, 4, 10)


def test_choosing_another_corpus_drops_the_old_one(workspace):
    workspace.params.write_text("data: files\ndata.train: a\ndata.dev: b\ndata.test: c\n")
    assert config(workspace).data.train == "a"
    assert config(workspace, "data=demo").data.train is None


def test_users_text_stays_text(workspace):
    text = "${oc.env:HOME} 'é', [x]=1"
    made = config(workspace, "data=files", "data.dev=1", f"data.train={text}", "data.test.no=NA")
    assert (made.data.train, made.data.dev, made.data.test) == (text, "1", {"no": "NA"})


def test_a_path_on_the_command_line_starts_from_the_current_folder(workspace, monkeypatch):
    monkeypatch.chdir(workspace.sweeps)
    assert config(workspace, "data.lexicon=errors.txt").data.lexicon == "sweeps/errors.txt"


def test_a_workspace_adds_presets(workspace):
    (workspace.presets / "model").mkdir(parents=True)
    (workspace.presets / "model" / "deep.yaml").write_text("defaults: [small, _self_]\nencoder_layers: 10\n")
    model = config(workspace, "model=deep").model
    assert (model.encoder_layers, model.decoder_layers, model.dim) == (10, 2, 128)


def test_methods_share_a_baseline_and_ignored_settings_add_nothing(workspace):
    assert names(workspace, "method.beta=0.1,0.5") == [
        *("baseline", "continued", "ft", "taft", "cd beta=0.1", "cd beta=0.5", "dcd beta=0.1", "dcd beta=0.5")
    ]
    assert names(workspace, "method=continued,ft", "noise.rate=0.1,0.2") == [
        *("baseline", "continued", "ft noise.rate=0.1", "ft noise.rate=0.2")
    ]
    assert names(workspace, "method=ft", "finetune.schedule=noam", "finetune.stairs=2,3") == ["baseline", "ft"]
    assert names(workspace, "method=ft", "seed=1,2") == ["baseline seed=1", "ft seed=1", "baseline seed=2", "ft seed=2"]


def test_the_papers_loss_weights_are_the_defaults(workspace):
    assert config(workspace, "method=cd").method.arguments == {"alpha": 0.75, "beta": 0.25}
    assert config(workspace, "method=dcd").method.arguments == {"alpha": 0.9, "beta": 0.1}


def test_beta_is_what_alpha_leaves_unless_it_is_given(workspace):
    assert config(workspace, "method=cd", "method.alpha=0.3").method.beta == 0.7
    assert config(workspace, "method=cd", "method.alpha=3", "method.beta=0.5").method.beta == 0.5


@pytest.mark.parametrize(
    ("name", "baselines", "trials"),
    [
        ("loss-weights", 1, 10),
        ("layer-splits", 3, 3),
        ("segmentation", 4, 4),
        ("noise-rates", 1, 5),
        ("schedules", 1, 4),
    ],
)
def test_the_shipped_sweeps_share_their_baselines(workspace, name, baselines, trials):
    nodes = graph(workspace, load_sweep(workspace, name, ["data=multi30k"]))
    assert [sum(bool(node.baseline) == kind for node in nodes) for kind in (False, True)] == [baselines, trials]


def test_paper1_plans_tables_2_to_5_with_the_papers_settings(workspace):
    configs = [node.config for node in graph(workspace, load_sweep(workspace, "paper1", []))]
    sources = [("transformer", name) for name in ("word", "bpe", "char")]
    tables = [(*source, method) for source in sources for method in ("baseline", "ft", "taft", "cd", "dcd")]
    expected = [
        (direction, *row) for direction in ("en-de", "de-en") for row in [*tables, ("convt", "char", "baseline")]
    ]
    assert sorted((c.direction, c.model.architecture, c.segmentation.name, c.method.name) for c in configs) == sorted(
        expected
    )
    for config in configs:
        model, train = config.model, config.train
        assert (config.data.name, model.encoder_layers, model.decoder_layers, model.dim) == ("wmt14", 8, 4, 512)
        assert (train.optimizer, train.schedule, train.warmup * train.steps) == ("adam", "noam", 4000)
        assert (config.finetune.steps, config.finetune.lr, config.finetune.stairs) == (50_000, 0.001, 10)
        assert (config.noise.whole_list, config.noise.rate, config.noise.fresh) == (True, None, False)


def test_the_command_line_wins_over_a_shipped_sweep(workspace):
    workspace.params.write_text("data: files\ndata.train: mine.csv\n")
    config = load_sweep(workspace, "paper1", ["data=files", "train.steps=2000"]).points[0].config
    assert (config.data.source, config.finetune.steps) == ("files", 1000)
    assert list(config.train.averaged_steps) == [2000, 1970, 1940, 1910, 1880]
    assert {
        point.config.noise.rate for point in load_sweep(workspace, "noise-rates", ["noise.sentences=1"]).points
    } == {None}


def test_a_model_is_named_only_by_settings_that_affect_it(workspace):
    (workspace.sweeps / "methods.yaml").write_text(
        "grid: {method: [continued, ft]}\ncases:\n- {seed: 1, noise.rate: 0.1, finetune.lr: 1}\n- {seed: 2}"
    )
    assert names(workspace)[:3] == [
        "baseline seed=1",
        "continued seed=1 finetune.lr=1",
        "ft seed=1 noise.rate=0.1 finetune.lr=1",
    ]


def test_every_source_has_the_same_target_vocabulary(workspace):
    assert {point.config.segmentation.size for point in load_sweep(workspace, "segmentation", []).points} == {8000}


def test_cases_go_on_top_of_the_grid_and_under_the_command_line(workspace):
    (workspace.sweeps / "methods.yaml").write_text(
        "grid: {seed: [1, 2], train.clip: 2}\ncases:\n- {model.heads: 1, seed: 3}\n- {model.heads: 4}\n"
    )
    assert names(workspace) == [f"baseline seed={s} model.heads={h}" for s, h in ((3, 1), (1, 4), (2, 4))]
    assert names(workspace, "seed=7") == ["baseline model.heads=1", "baseline model.heads=4"]


def test_a_random_search_draws_the_same_values_again_and_more_after_them(workspace):
    (workspace.sweeps / "methods.yaml").write_text(
        "grid: {method: [continued, cd]}\nsearch:\n  samples: 20\n  space:\n"
        "    method.alpha: {low: 1e-3, high: 1, log: true}\n    finetune.stairs: {low: 1, high: 3}\n"
    )
    drawn = [point.config for point in load_sweep(workspace, "methods", []).points[1::2]]
    alphas = sorted(config.method.alpha for config in drawn)
    assert 1e-3 <= alphas[0] < alphas[10] < 0.2 < alphas[-1] <= 1
    assert {config.finetune.stairs for config in drawn} == {1, 2, 3}
    first = names(workspace)
    assert len(first) == 1 + 3 + 20  # `continued` ignores α
    assert names(workspace, "search.samples=21")[:-1] == first
    assert names(workspace, "search.seed=1") != first
    assert names(workspace, "method.alpha=0.5", "finetune.stairs=2") == ["baseline", "continued", "cd"]


def test_the_reference_page_is_current():
    assert "\n".join(reference.table()) in (Path(__file__).parent.parent / "docs/configuration.md").read_text()


@pytest.mark.parametrize("steps", ["100000", "100_000", "100000.0"])
def test_fine_tuning_is_half_as_long_however_the_steps_are_spelt(workspace, steps):
    assert config(workspace, f"train.steps={steps}").finetune.steps == 50_000


def test_a_choice_of_noise_is_never_hidden_by_a_lower_layer(workspace):
    workspace.params.write_text("noise.kind: swap\nnoise.rate: 0.3\nevaluation.kinds: key\nevaluation.rates: 0.1,0.3\n")
    assert config(workspace, "noise=key").noise.kind == "key"
    assert len(names(workspace, "method=ft", "noise.sentences=0.1,0.9")) == 3
    assert config(workspace).evaluation.rates == (0.1, 0.3)
    workspace.params.write_text("")
    (workspace.presets / "noise").mkdir(parents=True)
    (workspace.presets / "noise/light.yaml").write_text("kind: swap\nrate: 0.02\n")
    assert config(workspace, "noise=light").noise.rate == 0.02


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("model/small.yaml", b"dim: 8", "has the name of a built-in preset"),
        ("method/high.yaml", b"defaults: [cd, _self_]\nbeta: 0.9", "2 different models would be called cd"),
        ("method/high.yaml", b"name: h\xf6", "not valid utf-8"),
    ],
)
def test_a_preset_that_would_mislead_is_refused(workspace, file, text, message):
    (workspace.presets / file).parent.mkdir(parents=True)
    (workspace.presets / file).write_bytes(text)
    with pytest.raises(UserError, match=message):
        names(workspace, "method=cd,high")


def test_a_value_is_checked_even_where_it_is_ignored(workspace):
    with pytest.raises(UserError, match=r"method.beta=-3 is not allowed"):
        names(workspace, "method=ft", "method.beta=-3")


def test_a_cost_divides_the_steps_and_names_no_model(workspace):
    from sturdymt.sweep.graph import graph

    nodes = graph(workspace, load_sweep(workspace, "robust", ["direction=en-de", "seed=1", "finetune.steps=1000"]))
    steps = {node.name.split(" (")[0]: node.config.steps for node in nodes}
    assert len(steps) == 8 and steps["continued"] == 1000 > steps["taft"] > steps["sturdy"] > steps["dcd"]
    some = graph(workspace, load_sweep(workspace, "robust", ["direction=en-de", "seed=1", "method=sturdy,cd"]))
    assert [(node.config.method.name, node.config.finetune.cost) for node in some[1:]] == [("cd", 1.1), ("sturdy", 1.2)]
    held_out = {"rand", "key", "spacing", "natural-unseen"}
    assert all(held_out.isdisjoint(weights(node.config.noise.kind)) for node in nodes)
