"""From settings to a prepared corpus: users' files, public sets and held-out splits."""

import gzip
import json
import random
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from sturdymt.config.sweeps import load_single
from sturdymt.data import corpus as corpus_module
from sturdymt.data.corpus import corpus
from sturdymt.data.holdout import hold_out
from sturdymt.data.sources import check_languages, find_source
from sturdymt.data.store import Store
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError

PAIRS = [(f"Satz {number}, schön", f"Sentence {number}") for number in range(200)]


@pytest.fixture
def config(tmp_path, monkeypatch):
    (tmp_path / "params.yaml").write_text("data: files\n")
    monkeypatch.chdir(tmp_path)
    return lambda *settings: load_single(Workspace(tmp_path), settings).points[0].config


@pytest.fixture
def prepare(tmp_path, config):
    return lambda *settings: corpus(Store(tmp_path, lambda _: None), config(*settings))


def write_tsv(name, pairs):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(f"{de}\t{en}\n" for de, en in [("de", "en"), *pairs]))


def write_aligned(prefix, pairs):
    for lang, lines in zip(("de", "en"), zip(*pairs, strict=True), strict=True):
        Path(f"{prefix}.{lang}").write_text("".join(f"{line}\n" for line in lines))


def pairs_of(stored, split):
    return list(zip(*((stored.path / f"{split}.{x}").read_text().split("\n")[:-1] for x in ("de", "en")), strict=True))


def test_every_form_of_a_corpus_gives_the_same_files(prepare):
    write_aligned("plain", PAIRS)
    write_tsv("parts/1.tsv", PAIRS[:50])
    write_tsv("parts/2.tsv", PAIRS[50:])
    write_aligned("rest", PAIRS[50:])
    rows = "".join(f'{en};"{de.replace(" ", chr(10))}"\r\n;\r\n' for de, en in PAIRS)
    Path("sheet.csv").write_bytes(f"\ufeffMein Korpus;\r\nENGLISCH;DEUTSCH\r\n{rows}".encode())
    Path("bare.dat").write_bytes(rows.encode("cp1252"))
    Path("a.jsonl.gz").write_bytes(gzip.compress("\n".join(json.dumps({"q": d, "a": e}) for d, e in PAIRS).encode()))
    clean = prepare("data.train=plain")
    for settings in [
        ["data.train=sheet.csv"],
        ["data.train=sheet.csv", "direction=en-de"],
        ["data.train=bare.dat", "data.format=csv", "data.columns=en,de", "data.encoding=cp1252"],
        ["data.train=a.jsonl.gz", "data.columns.de=q", "data.columns.en=a"],
        ["data.train=[parts/1.tsv, rest]"],
        ["data.train=parts/*.tsv"],
        ["data.train.de=plain.de", "data.train.en=plain.en"],
    ]:
        assert prepare(*settings).md5 == clean.md5, settings
    Path("params.yaml").write_text("data: files\ndata.train: [parts/1.tsv, {de: rest.de, en: rest.en}]\n")
    assert prepare().md5 == clean.md5


def test_a_setting_that_changes_the_reading_changes_the_folder(prepare):
    Path("a.tsv").write_text("".join(f'"{en}"\t{de}\n' for de, en in PAIRS))
    readings = [("data.columns=de,en",), ("data.columns=en,de",), ("data.columns=en,de", "data.held_out=5")]
    readings.append(("data.columns=en,de", "data.format=csv"))
    assert len({prepare("data.train=a.tsv", *settings).md5["train.en"] for settings in readings}) == 4


def test_no_repeated_sentence_leaks_into_a_held_out_set(prepare):
    pairs = [*PAIRS, *PAIRS, *((f"Anders {de}", en) for de, en in PAIRS), *((de, f"Or {en}") for de, en in PAIRS)]
    write_tsv("a.tsv", [*pairs, ("Allein", "")])
    stored = prepare("data.train=a.tsv", "data.held_out=15")
    train, dev, test = (pairs_of(stored, split) for split in ("train", "dev", "test"))
    for side in (0, 1):
        held = {pair[side] for pair in dev + test}
        assert len(held) == 30 and not held & {pair[side] for pair in train}
    counts = stored.summary
    assert (counts["held_out"], counts["dropped_missing_language"]) == (30, 1)
    assert counts["train"] + counts["held_out"] + counts["dropped_in_dev_or_test"] == len(pairs)

    random.Random(0).shuffle(pairs)
    write_tsv("shuffled.tsv", pairs)
    again = prepare("data.train=shuffled.tsv", "data.held_out=15")
    assert (pairs_of(again, "dev"), pairs_of(again, "test")) == (dev, test)


def test_only_the_missing_set_is_held_out(prepare):
    write_tsv("a.tsv", PAIRS * 20)
    write_tsv("test.tsv", [*PAIRS[:100], ("", "Alone")])
    stored = prepare("data.train=a.tsv", "data.test=test.tsv")
    assert pairs_of(stored, "test") == PAIRS[:100]
    assert set(pairs_of(stored, "dev")) < set(PAIRS[100:])
    assert [stored.summary[name] for name in ("train", "dev", "test_missing_language")] == [90 * 20, 10, 1]


def test_holding_out_needs_little_memory():
    tracemalloc.start()
    try:
        held = hold_out(((f"{n:200}", f"{n:300}") for n in range(30_000)), ["test", "dev"], 10, [])
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()
    assert len(held["dev"]) == len(held["test"]) == 10


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("data.train=few.tsv", "9 usable distinct pairs, too few to hold out a test set"),
        ("data.train=a.tsv data.dev=a.tsv", "The dev set is over the limit of 150 pairs"),
        ("data.train=[a.tsv,b.tsv]", "There is no file .*b.tsv. Check data.train"),
        ("data.train=*.tmx", "There is no file"),
        ("data.train=.", "is a folder"),
        ("data.train=multi30k.de", "give the path before .LANG"),
        ("data.train=multi30k", r"names both a public set and your files. For yours, write data.train=\./multi30k"),
        ("data.train.de=multi30k.de data.train.en=a.xml", "Only one of"),
        ("data.train=a.tsv data.format=xlsx", "data.format=xlsx is not allowed"),
        ("data=multi30k data.train=a.tsv", "add data=files"),
        ("data=multi30k data.test=newstest2031", "There is no public set newstest2031"),
        ("data=multi30k data.test=newstest2016 direction=fr-en", "data.test=newstest2016 has only de, en"),
        ("data=tatoeba direction=de-es", "data=tatoeba pairs each language with en"),
        ("data=wmt14 data.dev=tatoeba", "Tatoeba has no dev set"),
    ],
)
def test_a_wrong_setting_is_named(prepare, monkeypatch, tmp_path, settings, message):
    monkeypatch.setenv("STURDY_DATA_MIRROR", str(tmp_path / "empty"))
    monkeypatch.setattr(corpus_module, "MAX_SCORED_PAIRS", 150)
    write_tsv("a.tsv", PAIRS)
    write_tsv("few.tsv", PAIRS[:9] * 9)
    write_aligned("multi30k", PAIRS)
    Path("a.xml").touch()
    with pytest.raises(UserError, match=message):
        prepare(*settings.split())


@pytest.mark.parametrize(
    ("settings", "own"),
    [
        ("data=wmt14", False),
        ("data=tatoeba-news direction=en-es", False),
        ("data=multi30k data.test=iwslt17-tst2015 data.train=[multi30k,newstest2008]", False),
        ("data.train=tatoeba", False),
        ("data.train=mine.csv data.test=newstest2014", True),
        ("data=multi30k data.train=[multi30k,mine.csv]", True),
        ("data=multi30k data.dev.de=a data.dev.en=b", True),
        ("data=multi30k data.test=./newstest2014", True),
    ],
)
def test_settings_alone_tell_whether_text_is_private(config, settings, own):
    made = config(*settings.split())
    check_languages(made)
    assert made.data.is_own == own


def test_a_name_is_no_path_in_a_subfolder(config, monkeypatch):
    Path("below").mkdir()
    monkeypatch.chdir("below")
    assert config("data.train=[wmt14,mine.csv]").data.train == ["wmt14", "below/mine.csv"]


def test_prepare_prints_the_summary_also_of_data_that_was_there(workspace):
    write_tsv("a.tsv", [*PAIRS, ("Allein", ""), ("a" * 2001, "Long")])
    script = (
        "import sys, typer; from sturdymt.cli.prepare import prepare\n"
        "try: typer.run(prepare)\n"
        "finally: assert not {'torch', 'ray'} & set(sys.modules)"
    )
    settings = ["data=files", "data.train=a.tsv", "segmentation.size=400", "method=ft", "noise=key"]
    command = [sys.executable, "-c", script, *settings, "evaluation.kinds=key", "evaluation.dev_kind=key"]
    first = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    summary = json.loads(first.stdout)
    assert [summary["corpus"][name] for name in ("train", "dev", "test", "dropped_too_long")] == [160, 20, 20, 1]
    assert all(Path(f"{summary[stage]['folder']}.dvc").is_file() for stage in ("corpus", "vocabulary", "noisy"))
    second = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "made" in first.stderr and second.stderr == ""
    assert " 160  training pairs\n" in second.stdout
    assert " 1  training records dropped: they lack a language\n" in second.stdout
    assert summary["corpus"]["folder"] in second.stdout


NEWSTEST = {2008: 2051, 2009: 2525, 2010: 2489, 2011: 3003, 2012: 3003, 2013: 3000}
LATER_NEWSTEST = {2014: 3003, 2015: 2169, 2016: 2999, 2017: 3004, 2019: 1997, 2020: 1418}
IWSLT17 = {2010: 1568, 2011: 1433, 2012: 1700, 2013: 993, 2014: 1305, 2015: 1080}
PUBLISHED = [
    *(
        (f"{lang}-en", split, "multi30k", count)
        for lang in ("de", "fr", "cs")
        for split, count in (("train", 29000), ("dev", 1014), ("test", 1000))
    ),
    *(("en-de", "test", f"newstest{year}", count) for year, count in (NEWSTEST | LATER_NEWSTEST).items()),
    *(("es-en", "train", f"newstest{year}", count) for year, count in NEWSTEST.items()),
    *(("de-en", "test", f"iwslt17-tst{year}", count) for year, count in IWSLT17.items()),
    ("de-en", "dev", "iwslt17-dev2010", 888),
    ("de-en", "dev", "newstest2019", 2000),
    ("de-en", "dev", "newstest2020", 785),
    ("de-en", "dev", "wmt14", 3000),
    ("de-en", "test", "wmt14", 3003),
    ("de-en", "train", "tatoeba", 169197),
    ("en-es", "train", "tatoeba", 123376),
]
FILES = [
    ({"en": "toy-ende/src-train.txt", "de": "toy-ende/tgt-train.txt"}, 10000),
    *(({"en": "wmt24/source.en", ref[:2]: f"wmt24/en-{ref}.txt"}, 998) for ref in ("de.refA", "de.refB", "es.refA")),
    *(
        ({"en": "wmt22/generaltest2022.en-de.src.en", "de": f"wmt22/generaltest2022.en-de.ref.{ref}.de"}, 2037)
        for ref in "AB"
    ),
    *(
        ({"en": f"rocs-mt/RoCS-MT.src.{form}-manseg.en", lang: f"rocs-mt/RoCS-MT.ref.{lang}"}, 1315)
        for form, lang in (("raw", "de"), ("raw", "fr"), ("norm", "cs"))
    ),
    ({"en": "wmt-markup/newstest2017-enfi-src.en.sgm", "fi": "wmt-markup/newstest2017-enfi-ref.fi.sgm"}, 3002),
    ({"fr": "wmt-markup/test-src.fr.sgm", "en": "wmt-markup/test-ref.en.sgm"}, 85),
]


@pytest.fixture
def records(tmp_path, config):
    def records(direction, split, entry):
        made = config("data.train=unused", f"direction={direction}")
        data = made.data.model_copy(update=dict.fromkeys(("train", "dev", "test")) | {split: entry})
        return list(find_source(Store(tmp_path, None), made.model_copy(update={"data": data})).pairs(split))

    return records


def found(mirror, name):
    paths = [path for path in (mirror / name, mirror / f"{name}.gz") if path.is_file()]
    return str(paths[0]) if paths else pytest.skip(f"The mirror has no {name}")


@pytest.mark.parametrize(("direction", "split", "name", "count"), PUBLISHED)
def test_a_public_set_has_its_published_size(mirror, records, direction, split, name, count):
    pairs = records(direction, split, name)
    assert len(pairs) == count and None not in pairs


@pytest.mark.parametrize(("files", "count"), FILES)
def test_real_files_have_their_published_sizes(mirror, records, files, count):
    pairs = records("-".join(files), "train", {lang: found(mirror, name) for lang, name in files.items()})
    assert len(pairs) == count and None not in pairs


def test_real_xml_with_documents_that_lack_a_reference(mirror, records):
    pairs = records("en-ha", "test", found(mirror, "wmt-markup/sample-src-ref.xml"))
    assert pairs.count(None) and pairs.count(None) + 2 * sum(map(bool, pairs)) == 2005


def test_tatoeba_with_news_is_scored_on_later_news(mirror, prepare):
    stored = prepare("data=tatoeba-news", "direction=en-de")
    assert (stored.summary["dev"], stored.summary["test"], stored.summary["held_out"]) == (3003, 3000, 0)
    assert stored.summary["train"] + stored.summary["dropped_in_dev_or_test"] == 169197 + 2051 + 2525 + 2489 + 3003
    assert pairs_of(stored, "train")[0] == ("Hallo!", "Hi.")


def test_fewer_dev_lines_are_spread_out_and_the_others_stay_out_of_training(workspace, own_corpus, planned):
    dev = (workspace.root / "corpus/dev.de").read_text().splitlines()
    for lang in ("de", "en"):
        with (workspace.root / f"corpus/train.{lang}").open("a") as train:
            train.write((workspace.root / f"corpus/dev.{lang}").read_text())
    folder = workspace.root / planned(*own_corpus, "method=baseline", "data.dev_lines=5")[0][0].data.corpus.path
    assert (folder / "dev.de").read_text().splitlines() == dev[::4]
    assert {*dev}.isdisjoint((folder / "train.de").read_text().splitlines())
