import json
import shutil
import time
from itertools import chain
from operator import length_hint

import pytest
import torch

from sturdymt.config.schema import Decoding
from sturdymt.config.sweeps import load_single
from sturdymt.inference import translator
from sturdymt.inference.translator import Translator
from sturdymt.inference.weights import save_model
from sturdymt_models.architectures.transformer import Transformer
from sturdymt_models.devices import has_bf16
from sturdymt_models.errors import UserError
from sturdymt_models.segmentation.bpe import Bpe
from sturdymt_models.segmentation.sides import Sides, segmenter

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("demo")]


@pytest.fixture(scope="module")
def model(demo):
    return next(demo.root.glob("runs/taft-*/model"))


@pytest.fixture(scope="module")
def lines(demo):
    return next(demo.root.glob("data/noisy/test-de-key-0.2-*/test.de")).read_text().splitlines()[:100]


def translate(folder, lines, **settings):
    return Translator.load(folder, Decoding(**settings), 2).translate(lines)


@pytest.mark.parametrize("beam", [1, 4])
def test_ctranslate2_and_our_own_search_agree(model, lines, beam):
    ours = translate(model, lines, beam=beam, decoder="torch")
    theirs = translate(model, lines, beam=beam, precision="float32")
    assert len(set(ours)) > 90
    assert sum(a != b for a, b in zip(ours, theirs, strict=True)) <= (beam > 1)


@pytest.mark.parametrize(
    "shape",
    ["model.norm=post", "model.activation=gelu", "model.decoder_layers=4", "segmentation=word", "segmentation=char"],
)
def test_every_shape_converts(workspace, model, lines, tmp_path, shape):
    config, bpe = load_single(workspace, [shape]).points[0].config, Bpe.load(model)
    name = config.segmentation.name
    sides = Sides(bpe if name == "bpe" else segmenter(name).learn([lines], 1000), bpe)
    torch.manual_seed(0)
    network = Transformer(config.model, *sides.sizes)
    weights = {name: weight.detach() + torch.randn_like(weight) / 4 for name, weight in network.named_parameters()}
    save_model(tmp_path / "model", config, sides, weights, {})
    ours = translate(tmp_path / "model", lines[:5], beam=1, decoder="torch")
    assert ours == translate(tmp_path / "model", lines[:5], beam=1, precision="float32")
    assert len(set(ours)) > 1


@pytest.mark.parametrize("decoder", ["ctranslate2", "torch"])
def test_batched_translation_equals_unbatched(model, lines, decoder):
    exact = Translator.load(model, Decoding(decoder=decoder, precision="float32"), 2)
    assert exact.translate(lines[:30]) == [exact.translate([line])[0] for line in lines[:30]]


def test_n_lines_in_give_n_lines_out(model, demo, run, tmp_path):
    clean = next(demo.root.glob("data/corpus/*/test.de")).read_text().splitlines()[:60]
    text = f"\ufeff{clean[0]}\r\n\r\n \t\r\n{' '.join(clean)}\r\n<s> a\u2028b\x85c\rd\x0ce 🙂\r\n{clean[1]}"
    (tmp_path / "in.txt").write_bytes(text.encode())
    output = run(tmp_path, "sturdy", "translate", model, "in.txt").stdout.split("\n")
    expected = translate(model, clean)
    assert output[:4] == [expected[0], "", "", " ".join(expected)]
    assert output[5:] == [expected[1], ""]


def test_a_folder_that_is_no_model_is_named(model, tmp_path):
    with pytest.raises(UserError, match=r"Did you mean .*model\?"):
        translate(model.parent, [])
    copy = shutil.copytree(model, tmp_path / "model")
    (copy / "ctranslate2/model.bin").unlink()
    with pytest.raises(UserError, match="does not load"):
        translate(copy, [])
    (copy / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UserError, match=r"format 99.*Upgrade"):
        translate(copy, [])


def test_the_quick_commands_never_import_torch(model, run, tmp_path):
    (tmp_path / "a").write_text("Der Hund sieht die Katze.\n")
    main = "from sturdymt.cli.app import main; main()"
    for command in (
        ["--help"],
        ["sweep", "--help"],
        ["noise", "a", "--kind", "key", "--rate", "0.5"],
        ["score", "a", "--ref", "a", "--baseline", "a"],
        ["translate", model, "a"],
    ):
        log = run(tmp_path, "python", "-X", "importtime", "-c", main, *command).stderr
        imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
        assert "typer" in imported
        assert not imported & {"torch", "ray", "mlflow", "deepspeed", "dvc"}, command


def test_a_stream_gives_every_line_in_order_and_reads_one_chunk_ahead(model, lines, monkeypatch):
    monkeypatch.setattr(translator, "CHUNK_LINES", 30)
    source = iter(lines)
    with Translator.load(model, Decoding(precision="float32"), 2).stream(source) as stream:
        first = next(stream)
        assert length_hint(source) == len(lines) - 60
        assert [*first, *chain.from_iterable(stream)] == translate(model, lines, precision="float32")


def test_leaving_a_stream_drops_what_is_queued(model, lines, monkeypatch):
    monkeypatch.setattr(translator, "CHUNK_LINES", 50)
    slow, started = Translator.load(model, Decoding(), 1), []

    def decoder(rows, limit):
        started.append(rows)
        time.sleep(0.2 * (len(started) > 50))
        return rows

    decoder.on_gpu, decoder.batch_sentences, slow.decoder = False, 1, decoder
    with slow.stream(lines) as stream:
        next(stream)
    assert 45 < len(started) < 75


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU is chosen first")
def test_our_search_takes_bf16_only_where_it_is_native(model, lines, monkeypatch):
    fast = Decoding(decoder="torch", precision="bfloat16")
    assert Translator.load(model, Decoding(decoder="torch"), 2).decoder.precision == "float32"
    if has_bf16(torch.device("cpu")):
        rounded, exact = Translator.load(model, fast, 2), translate(model, lines, decoder="torch")
        assert rounded.decoder.precision == "bfloat16"
        assert sum(a == b for a, b in zip(rounded.translate(lines), exact, strict=True)) >= 0.8 * len(lines)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    assert Translator.load(model, fast, 2).decoder.precision == "float32"
