import csv
import gzip
import json
import random
import subprocess
import sys
import unicodedata
from importlib.util import find_spec

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from sturdymt.cli.app import app
from sturdymt.data.demo.corpus import generate
from sturdymt.data.reader import read_lines
from sturdymt.evaluation import bootstrap, significance
from sturdymt.evaluation.metrics import Scorer, Scores, bleu_of_totals, chrf_of_totals
from sturdymt.evaluation.significance import paired_bootstrap
from sturdymt_models.errors import UserError

REFERENCE = [pair["de"] for pair in generate({"train": 1000})["train"]]
WMT22_SYSTEMS = ("Online-B", "Online-W", "OpenNMT", "PROMT")
sentences = st.lists(st.sampled_from(["a", "b", "Tür", "läuft.", "&amp;", "3,5", "\t", "\xa0"]), max_size=8).map(
    " ".join
)


def degraded(lines, rate, seed):
    """A system that drops or reverses a share of the words."""
    rng = random.Random(seed)
    return [
        " ".join(rng.choice(["", word[::-1]]) if rng.random() < rate else word for word in line.split())
        for line in lines
    ]


def scores_of(bleu_statistics, chrf_statistics):
    bleu = bleu_of_totals(bleu_statistics.sum(axis=0, keepdims=True, dtype=float))[0]
    chrf = chrf_of_totals(chrf_statistics.sum(axis=0, keepdims=True, dtype=float))[0]
    return Scores(bleu, chrf, "", bleu_statistics, chrf_statistics)


def run(*arguments, stdin=None):
    return CliRunner().invoke(app, ["score", *map(str, arguments)], input=stdin, catch_exceptions=False)


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def scorer():
    return Scorer([REFERENCE[:200]])


@pytest.fixture
def files(tmp_path):
    """A good system, a worse one and the reference."""
    lines = REFERENCE[:60]
    texts = {"good": degraded(lines, 0.1, 1), "bad": degraded(lines, 0.4, 2), "ref": lines}
    return [write(tmp_path / f"{name}.de", text) for name, text in texts.items()]


@given(st.lists(st.tuples(sentences, sentences, sentences), min_size=1, max_size=4), st.integers(1, 2))
def test_scores_and_vectorised_scores_equal_sacrebleus(rows, reference_count):
    hypotheses, *references = list(zip(*rows, strict=True))[: 1 + reference_count]
    scores = Scorer(references).score(hypotheses)
    assert scores.bleu == sacrebleu.corpus_bleu(hypotheses, references).score
    assert scores.chrf == sacrebleu.corpus_chrf(hypotheses, references).score
    vectorised = scores_of(scores.bleu_statistics, scores.chrf_statistics)
    assert (vectorised.bleu, vectorised.chrf) == pytest.approx((scores.bleu, scores.chrf))


def test_statistics_of_one_line():
    scores = Scorer([["a b c d e"]]).score(["a b c x"])
    assert scores.bleu_statistics.tolist() == [[4, 5, 3, 2, 1, 0, 4, 3, 2, 1]]
    assert scores.chrf_statistics.tolist() == [[4, 5, 3, 3, 4, 2, 2, 3, 1, 1, 2, 0, 0, 1, 0, 0, 0, 0]]
    assert scores.signature == (
        f"BLEU|nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|version:{sacrebleu.__version__} "
        f"chrF2|nrefs:1|case:mixed|eff:yes|nc:6|nw:0|space:no|version:{sacrebleu.__version__}"
    )


def test_a_repeated_line_is_counted_once_for_each_position(monkeypatch):
    counted = []
    count = sacrebleu.CHRF._compute_segment_statistics
    monkeypatch.setattr(
        sacrebleu.CHRF, "_compute_segment_statistics", lambda *args: counted.append(args[1]) or count(*args)
    )
    first, second = REFERENCE[:2]
    scorer = Scorer([[first, second]])
    assert scorer.score([first, second]).chrf == 100
    cached = scorer.score([first, first])
    assert counted == [first, second, first]
    assert cached.chrf == sacrebleu.corpus_chrf([first, first], [[first, second]]).score < 100


@pytest.mark.parametrize("lang", ["zh", "zh-CN", "ZH_tw"])
def test_the_tokeniser_follows_the_language(lang):
    hypotheses, references = ["我今天想去北京看朋友。"], [["我明天想去北京看朋友。"]]
    scores = Scorer(references, lang).score(hypotheses)
    assert "|tok:zh|" in scores.signature
    assert scores.bleu == sacrebleu.corpus_bleu(hypotheses, references, tokenize="zh").score > 50
    assert Scorer(references, "de").score(hypotheses).bleu == 0


@pytest.mark.parametrize(("lang", "module"), [("ja", "MeCab"), ("ko", "mecab_ko")])
def test_a_missing_tokeniser_says_what_to_install(lang, module):
    if find_spec(module):
        pytest.skip(f"{module} is installed")
    with pytest.raises(UserError, match=rf"pip install 'sacrebleu\[{lang}\]'"):
        Scorer([["a"]], lang)


def test_unequal_or_empty_input_is_refused():
    with pytest.raises(UserError, match="translation has 1 and the reference has 2"):
        Scorer([["a", "b"]]).score(["a"])
    with pytest.raises(UserError, match="different line counts: 2, 1"):
        Scorer([["a", "b"], ["a"]])
    for references in ([], [[]]):
        with pytest.raises(UserError, match="no lines"):
            Scorer(references)
    with pytest.raises(TypeError, match=r"pass \[lines\]"):
        Scorer(["ab", "cd"])


def test_sacrebleu_logs_nothing(caplog):
    tokenised = ["a dog runs home ."] * 100
    assert Scorer([tokenised]).score(tokenised).bleu == pytest.approx(100)
    assert caplog.records == []


def test_identical_systems_have_p_1(scorer):
    lines = degraded(REFERENCE[:200], 0.2, 0)
    comparison = paired_bootstrap(scorer.score(lines), Scorer([REFERENCE[:200]]).score(lines))
    assert comparison.bleu == comparison.chrf == significance.Difference(0.0, (0.0, 0.0), 1.0)


def test_a_real_difference_is_found_in_either_direction(scorer):
    good, bad = (scorer.score(degraded(REFERENCE[:200], rate, seed)) for seed, rate in enumerate((0.1, 0.3)))
    better, worse = paired_bootstrap(good, bad), paired_bootstrap(bad, good)
    assert better.bleu.delta == pytest.approx(good.bleu - bad.bleu) == -worse.bleu.delta
    assert better.chrf.delta == pytest.approx(good.chrf - bad.chrf) == -worse.chrf.delta
    for difference, reverse in ((better.bleu, worse.bleu), (better.chrf, worse.chrf)):
        assert difference.p_value == reverse.p_value < 1e-6
        assert 0 < difference.interval[0] < difference.delta < difference.interval[1]


def test_the_seed_alone_fixes_the_result(scorer, monkeypatch):
    one, other = (scorer.score(degraded(REFERENCE[:200], 0.2, seed)) for seed in (1, 2))
    expected = paired_bootstrap(one, other, seed=3)
    assert paired_bootstrap(one, other, seed=4) != expected
    monkeypatch.setattr(bootstrap, "BLOCK_LINES", 1400)
    bootstrap._draws.cache_clear()
    assert paired_bootstrap(one, other, seed=3) == expected


@pytest.mark.parametrize(("lines", "p_value"), [(1, 1.0), (2, 0.5), (5, 0.0625)])
def test_a_handful_of_lines_is_never_significant(lines, p_value):
    scorer = Scorer([REFERENCE[:lines]])
    comparison = paired_bootstrap(scorer.score(REFERENCE[:lines]), scorer.score(["falsch"] * lines))
    assert comparison.bleu.p_value == comparison.chrf.p_value == p_value


def test_chance_differences_are_rejected_at_the_stated_level():
    """Each trial draws a test set from a pool, and tosses a coin on each line for which system gets which output."""
    scorer = Scorer([REFERENCE])
    outputs = [scorer.score(degraded(REFERENCE, 0.2, seed)) for seed in (1, 2)]
    bleu = np.stack([output.bleu_statistics for output in outputs])
    chrf = np.stack([output.chrf_statistics for output in outputs])
    rng = np.random.default_rng(0)
    p_values = []
    for trial in range(1000):
        lines, coins = rng.integers(len(REFERENCE), size=200), rng.integers(2, size=200)
        systems = [scores_of(bleu[side, lines], chrf[side, lines]) for side in (coins, 1 - coins)]
        comparison = paired_bootstrap(*systems, resamples=199, seed=trial)
        p_values.append((comparison.bleu.p_value, comparison.chrf.p_value))
    for level in (0.05, 0.2, 0.5):
        three_standard_errors = 3 * (level * (1 - level) / len(p_values)) ** 0.5
        assert (np.array(p_values) <= level).mean(axis=0) == pytest.approx([level] * 2, abs=three_standard_errors)


def test_impossible_comparisons_are_refused(scorer):
    scores = scorer.score(REFERENCE[:200])
    with pytest.raises(UserError, match="same test set"):
        paired_bootstrap(scores, Scorer([["a"]]).score(["a"]))
    with pytest.raises(UserError, match="at least 2 resamples"):
        paired_bootstrap(scores, scores, resamples=0)


@pytest.mark.parametrize("against", ["A", "B", "all"])
def test_the_published_wmt22_scores(mirror, against):
    with (mirror / "wmt22/automatic-scores.tsv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["pair"] == "en-de"]
    published = {(row["system"], row["metric"]): float(row["score"]) for row in rows}
    stem = mirror / "wmt22/generaltest2022.en-de"
    references = [f"--ref={stem}.ref.{name}.de" for name in ("AB" if against == "all" else against)]
    for system, baseline in (WMT22_SYSTEMS[:2], WMT22_SYSTEMS[2:]):
        result = run(f"{stem}.hyp.{system}.de", *references, f"--baseline={stem}.hyp.{baseline}.de", "--json")
        record = json.loads(result.stdout)
        for metric in ("bleu", "chrf"):
            assert record[metric] == pytest.approx(published[system, f"{metric}-{against}"], abs=1e-9)
            assert record[f"baseline_{metric}"] == pytest.approx(published[baseline, f"{metric}-{against}"], abs=1e-9)


def test_the_command_prints_json(files):
    good, bad, ref = files
    expected = Scorer([list(read_lines(ref))]).score(list(read_lines(good)))
    result = run(good, "--ref", ref, "--json")
    assert json.loads(result.stdout) == {"bleu": expected.bleu, "chrf": expected.chrf, "signature": expected.signature}
    assert result.stderr == ""
    assert json.loads(run(good, "--ref", ref, "--baseline", good, "--json").stdout)["p_value"] == 1
    record = json.loads(run(good, "--ref", ref, "--baseline", bad, "--json").stdout)
    assert 0 < record["p_value"] < 0.001 > record["chrf_p_value"]
    assert 0 < record["bleu_delta"] == pytest.approx(expected.bleu - record["baseline_bleu"])


def test_the_command_prints_a_readable_result(files):
    good, _, ref = files
    assert run(ref, "--ref", ref).stdout.splitlines()[:2] == ["BLEU 100.00", "chrF 100.00"]
    bleu, _, _, signature, _ = run(good, "--ref", ref, "--ref", ref, "--baseline", good).stdout.splitlines()
    assert bleu.endswith("difference +0.00 (95% interval +0.00 to +0.00)   p = 1.000")
    assert signature.startswith("BLEU|nrefs:2|")


@pytest.mark.parametrize("side", [0, 2], ids=["hypothesis", "reference"])
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.removesuffix("\n"),
        lambda text: text.replace("\n", " \t\n"),
        lambda text: text.replace(" ", "\x85", 3).replace(" ", "\u2028", 3),
        lambda text: unicodedata.normalize("NFD", text),
    ],
    ids=["windows", "no final newline", "trailing blanks", "other line breaks", "decomposed"],
)
def test_a_resaved_file_scores_like_the_clean_one(files, resave, side):
    good, _, ref = files
    expected = run(good, "--ref", ref, "--json").stdout
    clean = files[side].read_bytes()
    files[side].write_bytes(resave(clean.decode()).encode())
    assert files[side].read_bytes() != clean
    assert run(good, "--ref", ref, "--json").stdout == expected


def test_standard_input_archives_and_encodings(files):
    good, _, ref = files
    expected = run(good, "--ref", ref).stdout
    packed = ref.with_suffix(".gz")
    packed.write_bytes(gzip.compress(ref.read_bytes().decode().encode("cp1252")))
    stdin = good.read_bytes().decode().encode("cp1252")
    assert run("-", "--ref", packed, "--encoding", "cp1252", stdin=stdin).stdout == expected


@pytest.mark.parametrize(
    ("line", "options", "note"),
    [
        ("Der Hund läuft .", [], "looks tokenised"),
        ("Der Hund la\u0308uft.", [], "composed to Unicode NFC"),
        ("我想去北京。", [], "Give --lang zh"),
        ("我想去北京。", ["--lang", "zh"], None),
    ],
)
def test_misleading_input_gets_a_note_on_stderr(tmp_path, line, options, note):
    path = write(tmp_path / "text", [line])
    result = run(path, "--ref", path, "--json", *options)
    assert json.loads(result.stdout)["chrf"] == 100
    assert note in result.stderr if note else result.stderr == ""


def test_mistakes_name_their_file(files, tmp_path):
    good, _, ref = files
    empty, short = write(tmp_path / "empty.de", []), write(tmp_path / "short.de", ["Hallo"])
    with pytest.raises(UserError, match=r"no lines.*empty\.de"):
        run(empty, "--ref", empty)
    with pytest.raises(UserError, match=r"good\.de has 60.*short\.de has 1"):
        run(good, "--ref", ref, "--baseline", short)
    with pytest.raises(UserError, match=r"absent\.de"):
        run(good, "--ref", tmp_path / "absent.de")


def test_the_command_never_imports_torch(files):
    good, bad, ref = files
    command = [sys.executable, "-X", "importtime", "-c", "from sturdymt.cli.app import main; main()"]
    result = subprocess.run([*command, "score", good, "--ref", ref, "--baseline", bad], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.stdout.startswith("BLEU")
    assert "sacrebleu" in imported
    assert "torch" not in imported
