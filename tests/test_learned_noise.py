import csv
import json
import random
import re
import shutil
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlflow import MlflowClient

from sturdymt.config.sweeps import load_single, load_sweep
from sturdymt.data.demo.corpus import generate
from sturdymt.data.edit_stream import EditStream
from sturdymt.data.noise_models import load_noiser
from sturdymt.data.stages import model_data
from sturdymt.data.store import open_store
from sturdymt.data.stream import Stream
from sturdymt.evaluation.generation import Sentences, controls
from sturdymt.evaluation.realism import edit_types, realism
from sturdymt.files import write_lines
from sturdymt.inference.card import read_training
from sturdymt.judging.study import Study
from sturdymt.sweep.graph import graph
from sturdymt.training.checkpoints import Checkpoints
from sturdymt.training.noise_models import count_noise, fit_editor
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError
from sturdymt_models.noise.learned.noiser import LearnedNoiser
from sturdymt_models.noise.learned.restoring import edit_rate
from sturdymt_models.noise.learned.synth import Synth

pytestmark = pytest.mark.xdist_group("learned")

KINDS = ("vae", "backtranslate", "synth", "table")
CLEAN = [pair["en"] for pair in generate({"train": 1500})["train"]]
CORPUS = ["corpus=files", "corpus.train=pairs.csv", "corpus.held_out=150"]
SMALL = ["train.steps=150", "train.batch_tokens=512", "model.dim=32", "model.feed_forward=64", "segmentation.size=500"]
SMALL += ["editor.kappa=100"]  # at 25, z says too little about the type of an edit for an example to steer it


def careless(line, chance):
    """A writer with three habits, of which a sentence shows at most one."""
    habit = chance.choices(["none", "lower", "stop", "article"], [3, 4, 4, 1])[0]
    return {"none": line, "lower": line.lower(), "stop": line[:-1], "article": line.replace(" the ", " ")}[habit]


def noisy(lines, seed=0):
    chance = random.Random(seed)
    return [careless(line, chance) for line in lines]


def write_pairs(path, clean, noisy):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("noisy", "clean"), *zip(noisy, clean, strict=True)])


@pytest.fixture(scope="module")
def learned(tmp_path_factory, new_workspace, run):
    """A workspace after a sweep of each kind."""
    root = shutil.copytree(new_workspace.root, tmp_path_factory.mktemp("learned") / "wörk space")
    write_pairs(root / "pairs.csv", CLEAN, noisy(CLEAN))
    command = ["sturdy", "sweep", "methods", f"method={','.join(KINDS)}", *CORPUS, *SMALL]
    printed = run(root, *command).stdout
    rows = {row["kind"]: row for row in csv.DictReader((root / "reports/methods/noise.csv").open())}
    models = {kind: root / row["model"] for kind, row in rows.items()}
    client = MlflowClient(f"sqlite:///{root}/mlflow.db")
    return SimpleNamespace(root=root, rows=rows, models=models, printed=printed, command=command, client=client)


def texts(noiser, lines):
    return [line.text for line in noiser(lines, range(len(lines)))]


def test_a_sweep_reports_and_tracks_each_noise_model(learned, run):
    assert {*learned.rows} == {*KINDS} and "realism on test" in learned.printed
    vae = learned.rows["vae"]
    assert float(vae["realism_accuracy"]) < 0.7 < float(learned.rows["synth"]["realism_accuracy"] or 1)
    assert abs(float(vae["changed"]) - float(vae["real_changed"])) < 0.15
    tracked = learned.client.get_run(vae["run_id"])
    assert tracked.data.metrics["test/realism_accuracy"] == float(vae["realism_accuracy"])
    assert tracked.data.metrics["train/loss_kl"] == pytest.approx(22.840927 + np.log(10), abs=1e-3)
    assert tracked.data.params["editor.kappa"] == "100.0" and "editor.beam" not in tracked.data.params
    (generated,) = (each.dataset for each in tracked.inputs.dataset_inputs if "generated" in each.dataset.name)
    assert generated.digest in (learned.root / f"{generated.name}.dvc").read_text()
    samples = json.loads((learned.root / "mlruns" / vae["run_id"] / "artifacts/samples.json").read_text())
    assert samples["columns"] == ["clean", "generated", "real"]
    pages = [(learned.root / "reports/methods" / name).read_text() for name in ("index.html", "without-text.html")]
    assert "<mark>" in pages[0] and "<mark>" not in pages[1] and "key, at the real rate" in pages[1]
    plan = json.loads(run(learned.root, *learned.command, "--dry-run", "--json").stdout)
    assert (plan["noise_models"], plan["cached"], plan["baselines"]) == (4, 4, 0)


ODD = [
    "",
    " \t",
    "Zyzzyva 😀👩‍👩‍👧 https://a.io/X_y?z=1. Привет мир",
    "The <s> man\tsees ${x} at 3.50.\r",
    "x" * 5000,
    "字" * 900,
    "The cafe\u0301. " * 200,
]


@pytest.mark.parametrize("kind", KINDS)
def test_any_text_can_be_noised_at_any_intensity(learned, kind):
    noiser = load_noiser(learned.models[kind], seed=1)
    for intensity in (noiser.intensity, 1000):
        lines = texts(replace(noiser, intensity=intensity), ODD)
        assert lines[:2] == ODD[:2] and lines[4:6] == ODD[4:6] and not any("<unk>" in line for line in lines)
        assert all(part in lines[2] for part in ("😀👩‍👩‍👧", "https://a.io/X_y?z=1", "Привет", "мир"))
        assert all(part in lines[3] for part in ("<s>", "\t", "${x}", "3.50", "\r"))
        assert len(lines[6]) > len(ODD[6]) / 2
    assert texts(replace(noiser, intensity=0), CLEAN[:50]) == CLEAN[:50]


@settings(max_examples=20)
@given(
    lines=st.lists(
        st.text(st.characters(exclude_characters="\n\0", exclude_categories=["Cs"]), max_size=30), max_size=5
    )
)
def test_lines_stay_lines(learned, lines):
    made = replace(load_noiser(learned.models["vae"], seed=1), intensity=30)(lines, range(len(lines)))
    assert [(bool(new.text.strip()), "\n" in new.text) for new in made] == [(bool(old.strip()), False) for old in lines]


@pytest.mark.parametrize("kind", KINDS)
def test_a_line_depends_on_its_number_and_not_on_its_batch(learned, kind):
    noiser, order = load_noiser(learned.models[kind], seed=1), np.random.default_rng(0).permutation(120)
    whole = noiser(CLEAN[:120], range(120))
    parts = [line for rows in np.split(order, [1, 40]) for line in noiser([CLEAN[n] for n in rows], rows)]
    assert parts == [whole[n] for n in order]
    assert whole != noiser(CLEAN[:120], range(120), epoch=1)


@pytest.mark.parametrize("kind", ["vae", "backtranslate", "table"])
def test_the_rate_rises_with_the_intensity_and_can_be_set(learned, kind):
    noiser, lines = load_noiser(learned.models[kind], seed=1), CLEAN[:300]
    rates = [
        edit_rate(lines, texts(replace(noiser, intensity=noiser.intensity * t), lines), "en") for t in (0.1, 1, 10)
    ]
    assert rates[0] < rates[1] < rates[2]
    noiser.calibrate(lines, 0.04)
    assert edit_rate(lines, texts(noiser, lines), "en") == pytest.approx(
        0.04, abs=0.01 if kind == "backtranslate" else 0.004
    )


def types_like(learned, noisy=None, z_alone=False):
    noiser = load_noiser(learned.models["vae"], 1, example=noisy and ("A man sees the dog.", noisy))
    noiser = replace(noiser, generator=noiser.generator.generator) if z_alone else noiser
    return edit_types(CLEAN[:600], texts(noiser, CLEAN[:600]))


def test_an_example_makes_its_type_of_edit_more_frequent(learned):
    usual = types_like(learned)["word dropped"]
    assert types_like(learned, "A man sees dog.")["word dropped"] >= 3 * usual > 0
    assert types_like(learned, "A man sees dog.", z_alone=True)["word dropped"] >= 1.5 * usual


def test_an_example_of_lower_case_leaves_few_other_edits(learned):
    plain, lowered = types_like(learned), types_like(learned, "a man sees the dog.", z_alone=True)
    assert plain["case"] / plain.total() < 0.6 < 0.8 < lowered["case"] / lowered.total()
    assert [*types_like(learned, "a man sees the dog.")] == ["case"]


def test_the_guard_draws_again_and_then_leaves_the_sentence_clean():
    def faulty(lines, draws, intensity, protect):
        faults = ["nothing like it at all", "The cat sat", "The cat sat on the mat at a.io/y"]
        return [
            faults[draw % 4] if draw % 4 < 3 else line.lower() for line, draw in zip(lines, draws.tolist(), strict=True)
        ]

    lines, noiser = ["The cat sat on the mat at a.io/x"] * 400, LearnedNoiser(faulty, "en", 0, 1)
    made = Counter(texts(noiser, lines))
    assert made.keys() == {lines[0], lines[0].lower()} and made[lines[0]] == noiser.counts["given_up"]
    assert noiser.counts["resampled"] == pytest.approx(300, abs=30)
    assert len({*texts(replace(noiser, guard=False), lines)}) == 4


def test_synth_makes_the_five_types_in_their_proportions():
    clean = "He likes the dogs in winter."
    errors = ["He like the dogs in winter.", "He likes dogs in winter.", "He likes the dog in winter."]
    errors += ["He likes the dogs at winter.", "He likes the dogs in the winter.", "He likes the dogs in wintr."]
    synth = Synth.learn("en", [(clean, line) for line in [*errors, *[clean] * 54]])
    made = Counter(texts(LearnedNoiser(synth, "en", 0, 1), [clean] * 6000))
    # Two words can change their number, and one of them did.
    assert [made[line] for line in errors[:4]] == pytest.approx([92, 92, 46, 92], abs=30)
    assert made[errors[4]] > 20 and made[errors[5]] > 0


def test_the_classifier_tells_other_noise_and_not_the_same():
    real = noisy(CLEAN)
    same, scale = realism(CLEAN, real, noisy(CLEAN, seed=1)), controls(Sentences(CLEAN, real, []), "en")
    assert same.low < 0.52 and abs(scale["real"]["realism_accuracy"] - 0.5) < 0.06
    assert scale["key"]["realism_accuracy"] > 0.95
    assert realism(CLEAN, real, CLEAN) is None


def test_the_command_keeps_bytes_and_names_its_mistakes(learned, run, tmp_path):
    (tmp_path / "in").write_bytes(("\ufeff" + "\r\n".join(CLEAN[:200])).encode())
    table = ["sturdy", "noise", tmp_path / "in", "--kind", "table", "--model"]
    done = run(learned.root, *table, f"runs:/{learned.rows['table']['run_id']}/model", "--rate", "0.05")
    assert done.stdout.startswith("\ufeff") and len(done.stdout.split("\n")) == 200
    assert float(re.search(r"rate: (\S+)", done.stderr)[1]) == pytest.approx(0.05, abs=0.005)
    for command, message in [
        ([*table, learned.models["vae"]], "holds a vae model, not a table"),
        ([*table, learned.models["table"], "--lang", "de"], "learnt noise in en"),
        ([*table, tmp_path], "holds no noise model"),
        (table[:-1], "needs --model"),
        (["sturdy", "translate", learned.models["vae"], tmp_path / "in"], "holds a noise model"),
    ]:
        assert message in run(tmp_path, *command, check=False).stderr


def test_translation_trains_and_is_scored_with_a_model_that_the_sweep_has(learned, run):
    pairs = generate({"test": 30})["test"]
    for suffix, lines in {
        "clean": (en := [p["en"] for p in pairs]),
        "noisy": noisy(en),
        "de": [p["de"] for p in pairs],
    }.items():
        write_lines(learned.root / f"chat.{suffix}", lines)
    command = [
        "sturdy",
        "train",
        "direction=en-de",
        "method=ft",
        "noise=vae",
        "noise.rate=null",
        "noise.added=0.1",
        "train.steps=20",
    ]
    command += ["evaluation.kinds=table", "evaluation.rates=0.05", "evaluation.real=./chat", "decoding.beam=1", *CORPUS]
    done = run(learned.root, *command, *(f"generator.{setting}" for setting in SMALL))
    assert "0 to train, 2 already trained" in done.stderr and "2 to train, 2 already trained" in done.stderr
    (tracked,) = learned.client.search_runs(["1"], "params.method = 'ft'")
    assert {"test/bleu_table_05", "test/bleu_chat", "test/clean_bleu_chat", "test/consistency_chat"} <= {
        *tracked.data.metrics
    }
    (frozen,) = learned.root.glob("data/noisy/train-en-vae-*/train.en")
    assert len(frozen.read_text().splitlines()) == pytest.approx(1200, abs=5)
    assert frozen.parent.with_suffix(".dvc").exists()


def test_fresh_learned_noise_is_the_frozen_one_in_its_first_epoch(learned, workspace):
    def batches(*settings):
        own = [
            "direction=en-de",
            "method=ft",
            "noise=table",
            f"noise.model={learned.models['table']}",
            "noise.added=0.5",
        ]
        config = load_single(workspace, [*own, *settings]).points[0].config
        with open_store(workspace, id) as store:
            stream = Stream(workspace.root, config, model_data(store, config, scored=False))
        return [stream.part(step, 0, 1) for step in range(stream.epoch_steps)]

    frozen, fresh = batches(), batches("noise.fresh=true")
    assert [batch.source.tolist() for batch in frozen] == [batch.source.tolist() for batch in fresh]
    rows = [
        row
        for b in frozen
        for row in zip(b.source.tolist(), b.clean_source.tolist(), b.corrections.tolist(), strict=True)
    ]
    assert len(rows) == pytest.approx(18_000, abs=50) and 1000 < sum(new != old for new, old, _ in rows) < 6000
    assert all((new != old) == bool(corrections) for new, old, corrections in rows)


def test_people_answer_a_blind_page_and_their_answers_reach_mlflow(learned, run, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    run(learned.root, "sturdy", "judge", "page", learned.models["vae"], tmp_path / "study.html", "--pairs", "20")
    (study,) = Study.all(Workspace(learned.root))
    markup = re.sub(r"<span.*</span>|\d+", "", (tmp_path / "study.html").read_text())
    assert len({*re.findall(r"(?s)<fieldset>.*?</fieldset>", markup)}) == 1 and {*study.key} == {"A", "B"}
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.goto((tmp_path / "study.html").as_uri())
        for number, side in enumerate(study.key[:10]):
            page.check(f'[name="{number}"][value="{side if number < 8 else "AB".replace(side, "")}"]')
        page.reload()
        assert page.inner_text("output") == "10 of 20 answered." and page.locator(":checked").count() == 10
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as(tmp_path / "answers.json")
    printed = run(learned.root, "sturdy", "judge", "import", *[tmp_path / "answers.json"] * 2).stdout
    assert "80.0% of the time (95% interval 49.0% to 94.3%; questions: 10, judges: 1)" in printed
    assert learned.client.get_run(learned.rows["vae"]["run_id"]).data.metrics["human/accuracy"] == 0.8


def prepared(workspace, *settings):
    config = load_single(workspace, ["method=vae", "corpus=files", *settings]).points[0].config
    with open_store(workspace, id) as store:
        return config, model_data(store, config)


def test_bad_corpora_stop_with_the_counts_and_the_setting(workspace):
    write_pairs(workspace.root / "same.csv", CLEAN[:100], CLEAN[:100])
    (workspace.root / "empty.csv").touch()
    for settings_, message in [
        (["corpus.train=same.csv"], r"All \d+ training pairs .* identical"),
        (["corpus.train=empty.csv"], "is empty"),
        (["corpus.train=lost.csv"], r"Check corpus\.train"),
        (["corpus.messages=same.csv"], r"set corpus\.clean"),
        ([], r"needs pairs in corpus\.train"),
        (["corpus.train=same.csv", "evaluation.kinds=vae+key", "method=ft"], "part of a mixture"),
    ]:
        with pytest.raises(UserError, match=message):
            prepared(workspace, *settings_)


def test_messages_take_turns_with_their_prototypes_and_start_from_vectors(workspace):
    write_lines(workspace.root / "clean.txt", CLEAN)
    write_lines(workspace.root / "messages.txt", [line.lower() for line in CLEAN[:300]])
    write_lines(workspace.root / "words.vec", ["2 3", "the 3 0 4", "other 1 1 1"])
    settings_ = ["corpus.messages=messages.txt", "corpus.clean=clean.txt", "corpus.nearest=3", "corpus.distance=0.7"]
    config, data = prepared(workspace, *settings_, "editor.vectors=words.vec", "train.batch_tokens=100000")
    assert data.corpus.summary["with_prototypes"] == data.corpus.summary["messages"] < data.corpus.summary["train"]
    folder = workspace.root / data.vocabulary.path
    first, second = (EditStream(folder, config).part(epoch, 0, 1) for epoch in (0, 1))
    assert len(first) == len(second) < data.corpus.summary["train"]
    assert sorted(first.pages.source.tolist()) != sorted(second.pages.source.tolist())
    assert (first.inserted.lengths + first.deleted.lengths == 0).mean() >= 0.09
    assert np.isclose(np.load(folder / "vectors.npy"), [0.6, 0, 0.8]).all(axis=1).sum() == 2  # the, The


def test_a_corrector_of_the_papers_kind_is_scored_with_m2_and_errant(learned, run):
    pytest.importorskip("errant")
    gold = "S a man sees dog .\nA 0 1|||X|||A|||REQUIRED|||-NONE-|||0\n\n"
    (learned.root / "gold.m2").write_text(gold * 3)
    command = [
        "sturdy",
        "sweep",
        "methods",
        "--name",
        "gec",
        "data=files",
        "data.train=pairs.csv",
        "data.held_out=10",
        "direction=noisy-clean",
    ]
    command += [
        "method=augmented",
        "noise=table",
        "noise.added=0.5",
        "model=convs2s-small",
        "model.dim=16",
        "model.convolutions=2x16:3",
    ]
    command += [
        "segmentation=moses",
        "segmentation.size=400",
        "train.optimizer=nesterov",
        "train.lr=0.25",
        "train.steps=30",
    ]
    command += [
        "evaluation.kinds=key",
        "evaluation.dev_kind=key",
        "evaluation.rates=0",
        "evaluation.real=gold.m2",
        *CORPUS,
    ]
    assert "ERRANT" in run(learned.root, *command).stdout
    (row,) = (
        row for row in csv.DictReader((learned.root / "reports/gec/results.csv").open()) if row["noise"] == "gold.m2"
    )
    assert (row["m2"], row["errant"], row["architecture"]) == ("0.0", "0.0", "convs2s")  # 30 steps correct nothing
    curve = json.loads((learned.root / row["model"] / "training.json").read_text())["curve"]
    assert curve[-1]["loss"] < curve[0]["loss"] - 0.5


@pytest.mark.parametrize(
    ("name", "noise_models", "others"),
    [("learned-noise", 22, 0), ("augmentation", 6, 30), ("gec", 3, 5), ("paper2", 4, 12)],
)
def test_the_shipped_sweeps_are_planned_without_data(workspace, name, noise_models, others):
    nodes = graph(workspace, load_sweep(workspace, name, []))
    assert Counter(node.config.learns_noise for node in nodes) == Counter({True: noise_models, False: others})


def test_a_tiny_corpus_still_gives_noise_at_any_rate(workspace):
    write_pairs(workspace.root / "few.csv", CLEAN[:60], [*(line.lower() for line in CLEAN[:6]), *CLEAN[6:60]])
    config, data = prepared(workspace, "method=table", "corpus.train=few.csv")
    count_noise(workspace.root, config, data, workspace.root / "model")
    noiser = load_noiser(workspace.root / "model", seed=1)
    assert noiser.intensity == 1 and texts(noiser, CLEAN) != CLEAN
    assert texts(replace(noiser, intensity=1e-4), CLEAN[:200]) == CLEAN[:200]


def test_a_noise_model_in_another_language_is_refused_before_it_trains(workspace):
    with pytest.raises(UserError, match="would learn noise in en, and the source is in de"):
        graph(workspace, load_sweep(workspace, "methods", ["noise=vae"]))
    sharded = ["direction=en-de", "noise=vae", "cluster=32-gpus-sharded", "train.optimizer=adam"]
    assert any(node.generators for node in graph(workspace, load_sweep(workspace, "methods", sharded)))


def test_an_interrupted_editor_ends_with_the_same_bits(workspace):
    write_pairs(workspace.root / "pairs.csv", CLEAN[:150], noisy(CLEAN[:150]))
    recipe = ["train.steps=8", "train.checkpoint_every=3", "editor.pretraining=0.25"]
    config, data = prepared(workspace, "corpus.train=pairs.csv", *SMALL[1:], *recipe)

    def interrupt(curve):
        if curve[-1]["step"] == 5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        fit_editor(workspace.root, config, data, Checkpoints(workspace.root / "resumed.steps"), interrupt, None)
    for name in ("whole", "resumed"):
        fit_editor(
            workspace.root, config, data, Checkpoints(workspace.root / f"{name}.steps"), id, workspace.root / name
        )
    assert any("resumed" in point for point in read_training(workspace.root / "resumed")["curve"])
    assert len({(workspace.root / name / "model.safetensors").read_bytes() for name in ("whole", "resumed")}) == 1
