"""Hugging Face models: read as their own library reads them, and hardened in the one loop."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from sturdymt import api
from sturdymt.config.sweeps import load_single
from sturdymt.data.hub import pretrained_tokenizer
from sturdymt.data.own_translations import source_only
from sturdymt.data.store import Store
from sturdymt.inference.pretrained import shown_name
from sturdymt_models.architectures.config import ModelConfig
from sturdymt_models.architectures.pretrained import Pretrained
from sturdymt_models.batch import Batch
from sturdymt_models.errors import UserError
from sturdymt_models.objectives.cd import ControlledDenoising
from sturdymt_models.objectives.taft import TargetAugmented
from sturdymt_models.objectives.translation import Translation
from sturdymt_models.ragged import Ragged
from sturdymt_models.segmentation.pretrained import OFFSET
from tests.tiny_models import FAMILIES, PAIRS, build, plain

pytestmark = pytest.mark.xdist_group("pretrained")
SOURCES, TARGETS = ([pair[lang] for pair in sorted(PAIRS, key=lambda p: len(p["de"]))[:12:3]] for lang in ("en", "de"))
each_family = pytest.mark.parametrize("family", FAMILIES)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    root = tmp_path_factory.mktemp("tiny")
    return {family: build(family, root / family) for family in FAMILIES}


def framed(tiny, family, folder):
    shutil.copytree(tiny[family], folder)
    (tokenizer := pretrained_tokenizer(family, folder, "en-de", None, None)).save(folder)
    network = Pretrained(ModelConfig(architecture="hf", pretrained=family, dropout=0), folder)
    source, target = Ragged.of(tokenizer.encode(SOURCES)), Ragged.of(tokenizer.for_targets.encode(TARGETS))
    return network, Batch(source, target, source, Ragged.of([()] * len(source)))


@each_family
def test_the_loss_and_its_gradient_are_those_of_transformers(tiny, family, tmp_path):
    network, batch = framed(tiny, family, tmp_path / "m")
    model, tokenizer, prefix, options = plain(family, tiny[family])
    inputs = tokenizer([prefix + line for line in SOURCES], text_target=TARGETS, padding=True, return_tensors="pt")
    labels, skipped = inputs["labels"].masked_fill(inputs["labels"] == tokenizer.pad_token_id, -100), len(options)
    logits = model(**inputs).logits[:, skipped:]  # the language's code is given, not predicted
    wanted = torch.nn.functional.cross_entropy(logits.mT, labels[:, skipped:], reduction="sum")
    found = Translation(network, 0)(batch)["translation"]
    assert found.item() == pytest.approx(wanted.item(), rel=1e-4)
    (wanted + found).backward()
    trained = {name: p.grad for name, p in network.hf.named_parameters() if p.requires_grad}
    assert trained and not any("embed_" in name or "shared" in name for name in trained)
    for name, gradient in trained.items():
        torch.testing.assert_close(gradient, model.get_parameter(name).grad, atol=2e-3, rtol=2e-3)


@each_family
def test_the_other_objectives_see_no_difference_in_clean_text(tiny, family, tmp_path):
    network, batch = framed(tiny, family, tmp_path / "m")
    alone = Translation(network, 0)(batch)["translation"].item()
    cd = ControlledDenoising(network, 0, 0.5, 0.5)
    assert cd(batch)["translation"].item() == pytest.approx(alone, rel=1e-4)
    assert cd(batch)["rep_mse"].item() == pytest.approx(0, abs=1e-4)
    noisy = Ragged(np.roll(batch.source.values, 3), batch.source.lengths)
    assert cd(Batch(noisy, batch.target, batch.source, batch.corrections))["rep_mse"].item() > 1e-4
    assert TargetAugmented(network, 0)(batch)["translation"].item() > alone


@each_family
@pytest.mark.parametrize("decoder", ["ctranslate2", "torch"])
def test_translations_are_those_of_generate(tiny, family, decoder):
    model, tokenizer, prefix, options = plain(family, tiny[family])
    ours = api.load(f"hf:{tiny[family]}", direction="en-de", beam=1, precision="float32", decoder=decoder)
    for line, found in zip(SOURCES, ours.translate(SOURCES), strict=True):
        ids = model.generate(**tokenizer(prefix + line, return_tensors="pt"), max_length=16, **options)[0]
        wanted = " ".join(tokenizer.decode(ids[1 + len(options) :], skip_special_tokens=True).split())
        assert wanted and found.startswith(wanted)
    assert ours.translate(["", "  "]) == ["", ""] and len(ours.translate(["the dog sees a cat " * 60])) == 1


@each_family
def test_special_tokens_in_the_text_stay_text(tiny, family):
    tokenizer = pretrained_tokenizer(family, tiny[family], "en-de", None, None)
    (ids,) = tokenizer.encode(["a </s> b <pad> __fr__ fra_Latn"])
    assert {"</s>", "<pad>", "__fr__", "fra_Latn"}.isdisjoint(tokenizer.pieces[n] for n in ids) and min(ids) >= OFFSET


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("marian", {"direction": "de-en"}, "translates en-de, not de-en"),
        ("nllb", {"direction": "en-de", "codes": "deu_Latn"}, "two codes"),
        ("marian", {}, "Give --direction"),
        ("t5", {"direction": "en-fr"}, "only for en-de"),
        ("m2m100", {"direction": "en-tlh"}, "no code"),
        ("nllb", {"direction": "zh-de"}, "zho_Hans and zho_Hant"),
    ],
)
def test_unknown_languages_are_refused(tiny, family, options, message):
    with pytest.raises(UserError, match=message):
        api.load(f"hf:{tiny[family]}", **options)


def test_own_codes_and_prefixes_are_used(tiny):
    frame = pretrained_tokenizer("", tiny["nllb"], "zh-de", "zho_Hant:deu_Latn", None).frame
    assert frame[:3] == (["zho_Hant"], ["</s>"], ["deu_Latn"])
    assert pretrained_tokenizer("", tiny["t5"], "en-fr", None, "").frame.before == []


def test_pickled_weights_are_never_loaded(tiny, tmp_path):
    folder = shutil.copytree(tiny["marian"], tmp_path / "m")
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(UserError, match="no safetensors"):
        api.load(f"hf:{folder}", direction="en-de")


def test_a_model_s_own_code_runs_only_on_request(tiny, tmp_path, monkeypatch):
    folder, ran = shutil.copytree(tiny["t5"], tmp_path / "m"), tmp_path / "ran"
    (folder / "own.py").write_text(
        f"import transformers\nopen({str(ran)!r}, 'w')\n"
        "class Config(transformers.T5Config):\n    model_type = 'own'\n"
        "class Model(transformers.T5ForConditionalGeneration):\n    config_class = Config\n"
    )
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModelForSeq2SeqLM": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match="--trust-remote-code"):
        api.load(f"hf:{folder}", direction="en-de")
    assert not ran.exists()
    monkeypatch.setenv("HF_MODULES_CACHE", str(tmp_path / "modules"))
    command = [
        sys.executable,
        "-m",
        "sturdymt",
        "translate",
        f"hf:{folder}",
        "--direction=en-de",
        "--trust-remote-code",
    ]
    assert subprocess.run(command, input=b"a dog\n", stdout=subprocess.PIPE, check=True).stdout.strip() and ran.exists()


@pytest.mark.parametrize("family", ["marian", "nllb", "t5"])
def test_a_folder_from_ctranslate2_s_own_converter_translates_alike(tiny, family, tmp_path):
    from ctranslate2.converters import TransformersConverter

    folder, origin = TransformersConverter(str(tiny[family])).convert(str(tmp_path / "ct2")), f"hf:{tiny[family]}"
    with pytest.raises(UserError, match="Give --tokenizer"):
        api.load(folder, direction="en-de")
    with pytest.raises(UserError, match="--tokenizer hf:NAME"):  # it would get no </s>
        api.load(folder, direction="en-de", tokenizer=str(tiny[family].with_suffix(".spm")))
    wanted = api.translate(origin, SOURCES, direction="en-de")
    assert api.load(folder, direction="en-de", tokenizer=origin).translate(SOURCES) == wanted


def test_the_corpus_s_recipe_is_not_used_on_a_trained_model(workspace):
    config = load_single(workspace, ["model=hf:a/b", "method=ft", "finetune.steps=7"]).points[0].config
    assert (config.finetune.lr < 1e-3, config.train.optimizer, config.steps) == (True, "adam", 7)
    for wrong, message in (
        ("method=dcd", "cannot train"),
        ("method=augmented", "from scratch"),
        ("train.steps=9", "finetune.steps"),
    ):
        with pytest.raises(UserError, match=message):
            load_single(workspace, ["model=hf:a/b", wrong])


@pytest.mark.system
@pytest.mark.parametrize("family", ["marian", "m2m100"])
def test_hardening_on_source_text_alone(tiny, family, workspace):
    from sturdymt.cli.sweep import _run

    (workspace.root / "mine.txt").write_text("".join(f"{pair['en']}\n" for pair in PAIRS[:120]))
    settings = [f"model=hf:{tiny[family]}", "direction=en-de", "data=files", "data.train=mine.txt", "data.held_out=6"]
    settings += ["noise.kind=key+garble", "noise.rate=0.3", "finetune.steps=4", "train.batch_tokens=256"]
    settings += ["evaluation.kinds=key", "evaluation.dev_kind=key", "evaluation.rates=0.3", "decoding.beam=2"]
    before = plain(family, tiny[family])[0].state_dict()
    for method, zero in (("ft", 0), ("taft", 1), ("cd", 2), ("sturdy", 0)):
        own = [*settings, f"method={method}", f"cluster.zero={zero}"]
        baseline, result = _run(workspace, load_single(workspace, own), False)
        after = plain(family, result.trial.model)[0].state_dict()
        changed = [name for name in before if not torch.equal(before[name], after[name])]
        assert after.keys() == before.keys() and changed and not any("embed_" in name for name in changed)
    assert all(map(torch.equal, before.values(), plain(family, baseline.trial.model)[0].state_dict().values()))
    assert (
        baseline.scores[0][1].chrf == pytest.approx(100)
        and "test_translated_by_model" in baseline.trial.data.corpus.summary
    )
    assert len([*workspace.root.glob("data/translations/*.dvc")]) == 1


@pytest.mark.parametrize(("line", "alone"), [("A dog.", True), ("A dog.\tEin Hund.", False)])
def test_a_txt_with_both_languages_is_a_table(workspace, line, alone):
    (workspace.root / "mine.txt").write_text(f"{line}\n" * 5)
    config = load_single(workspace, ["model=hf:a/b", "direction=en-de"]).points[0].config
    assert bool(source_only(Store(workspace.root, None), config, "mine.txt")) == alone


def test_one_file_of_a_pair_is_not_taken_for_source_text_alone(workspace):
    for name in ("test.en", "test.de", "mine.en"):
        (workspace.root / name).write_text("A dog.\n")
    config = load_single(workspace, ["model=hf:a/b", "direction=en-de"]).points[0].config
    store = Store(workspace.root, None)
    assert source_only(store, config, "mine.en") and source_only(store, config, {"en": "test.en"})
    for name, message in (("test.en", "translation in test.de"), ("test.de", "the target")):
        with pytest.raises(UserError, match=message):
            source_only(store, config, name)


def test_a_model_s_name_tells_no_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "client/prod").mkdir(parents=True)
    assert {*map(shown_name, ["client/prod", "./prod", "~/a/prod", "clients/acme/prod"])} == {"prod"}
    assert shown_name("org/model@refs/pr/1") == "org/model@refs/pr/1"
