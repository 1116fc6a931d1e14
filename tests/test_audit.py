"""`sturdy audit`, on translators whose faults are known."""

import json
import shlex
import sys
import time
from pathlib import Path

import psutil
import pytest
from mlflow import MlflowClient
from sacrebleu import corpus_bleu

from sturdymt import api
from sturdymt.auditing.command import Command
from sturdymt.auditing.faults import faults
from sturdymt.data.demo.corpus import generate
from sturdymt_models.errors import UserError

PAIRS = generate({"train": 60})["train"]
SOURCES = [pair["en"] for pair in PAIRS]
REFERENCES = [line[::-1] for line in SOURCES]
GRID = {"direction": "en-de", "kinds": ["key"], "rates": [0.3]}


def backwards(lines):
    return [line[::-1] for line in lines]


def python(code):
    return f"{shlex.quote(sys.executable)} -c {shlex.quote(code)}"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my src.en").write_text("\ufeff" + "\r\n".join([*SOURCES, "", "<script>x</script> and the big dog"]))
    (tmp_path / "ref.de").write_text("\n".join([*REFERENCES, "", "=1+1" * 30]) + "\n")
    return tmp_path


def test_the_scores_are_sacrebleu_s_on_the_same_noise():
    clean, noisy = api.audit(backwards, SOURCES, REFERENCES, **GRID).rows
    outputs = backwards(api.noise(SOURCES, "key", 0.3, seed=0))
    there, back = corpus_bleu(outputs, [REFERENCES]).score, corpus_bleu(REFERENCES, [outputs]).score
    assert clean["bleu"] == pytest.approx(100) and noisy["bleu"] == pytest.approx(there) and there < 60
    assert noisy["retention"] == pytest.approx(there / 100) and noisy["achieved_rate"] == pytest.approx(0.3, abs=0.01)
    assert noisy["consistency"] == pytest.approx(2 * there * back / (there + back))
    assert noisy["bleu_low"] < noisy["bleu"] < noisy["bleu_high"]


def test_consistency_counts_both_ways_and_needs_no_reference():
    _, row = api.audit(backwards, SOURCES, direction="en-de", kinds=["spacing"], rates=[0.3]).rows
    outputs = backwards(api.noise(SOURCES, "spacing", 0.3, seed=0))
    there, back = corpus_bleu(outputs, [REFERENCES]).score, corpus_bleu(REFERENCES, [outputs]).score
    assert there != back and row["consistency"] == pytest.approx(2 * there * back / (there + back))
    assert "bleu" not in row


def test_each_line_is_translated_once_and_a_blank_one_never():
    seen = []
    api.audit(lambda lines: (seen.extend(lines), lines)[1], ["", *SOURCES, *SOURCES], **GRID | {"rates": [0.05, 0.3]})
    assert len(seen) == len({*seen}) > len({*SOURCES}) and "" not in seen


def test_a_perfect_spell_checker_wins_everything_back_and_passes_the_gate():
    mend = dict(zip(api.noise(SOURCES, "key", 0.3, seed=0), SOURCES, strict=True))
    options = GRID | {"least": {"retention": 0.9}}
    (breach,) = api.audit(backwards, SOURCES, REFERENCES, **options).breaches
    found = api.audit(backwards, SOURCES, REFERENCES, preprocess=lambda ls: [mend.get(x, x) for x in ls], **options)
    last = found.frame().iloc[-1]
    assert breach.startswith("key 30%: retention is 0.") and found.passed
    assert (last.system, round(last.bleu)) == ("preprocessed", 100) and last.bleu_gain > 40 and last.bleu_gain_p < 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"least": {"retention": 0.8}}, "needs references"),
        ({"least": {"consistency": 50}, "rates": [0]}, "needs noisy text"),
        ({"least": {"consistency": 0.8}}, "Give 80"),
        ({"most": {"emtpy": 0}}, "Did you mean 'empty'"),
        ({"most": {"empty": float("nan")}}, "cannot be a threshold"),
        ({"kinds": ["diacritics"]}, "can change no word"),
        ({"metrics": {"chrf": len}}, "another name"),
        ({"rates": [30]}, "from 0 to 1"),
        ({"direction": None}, "Give --direction"),
        ({"kinds": ["vae"]}, "needs its model"),
        ({"kinds": ["natural-unseen"]}, "Give it with --split-on"),
        ({"lexicon": "mine.txt"}, "Add natural"),
        ({"noise_model": "mine"}, "Add its kind"),
        ({"metrics": {"own": lambda sources, outputs, references: map(len, references)}}, "own failed .*None"),
    ],
)
def test_what_could_not_fail_is_refused_before_any_work(options, message):
    with pytest.raises(UserError, match=message):
        api.audit(pytest.fail, SOURCES, **GRID | options)


def test_real_pairs_and_a_metric_of_one_s_own(files):
    for suffix, lines in (("clean", SOURCES), ("noisy", map(str.lower, SOURCES)), ("de", REFERENCES)):
        (files / f"chat.{suffix}").write_text("\n".join(lines))
    exact = {"exact": lambda sources, outputs, references: map(str.__eq__, outputs, references)}
    rows = api.audit(backwards, SOURCES, REFERENCES, direction="en-de", rates=[], real=["chat"], metrics=exact).rows
    assert [(row["noise"], row["exact"]) for row in rows] == [("clean", 1), ("chat, normalised", 1), ("chat", 0)]
    assert 0 < rows[2]["retention"] < 1


@pytest.mark.parametrize(
    ("source", "output", "reference", "wanted"),
    [
        ("We paid 1,200.50 at 3:05.", "Wir zahlten 1 200,50 um 3.05.", "", []),
        ("Room 12 is free now.", "الغرفة ١٢ متاحة الآن", "", []),
        ("Room 12 is free now.", "Raum 21 ist jetzt frei.", "", ["numbers"]),
        ("Take 0.5 mg.", "Nimm 5 mg.", "", ["numbers"]),
        ("Take 0.005 mg.", "Nimm 5 mg.", "", ["numbers"]),
        ("Take 1.05 mg.", "Nimm 1,5 mg.", "", ["numbers"]),
        ("Take 2.5 mg.", "Nimm 5,2 mg.", "", ["numbers"]),
        ("Pay 2.50 at 8:00.", "Zahl 2,5 um 8 Uhr.", "", []),
        ("In 2014 300 came.", "2014 kamen 300.", "", []),
        ("On 5/12/2020.", "Am 12.05.2020.", "", []),
        ("请访问https://a.io/x了解，或写信给me@a.io吧", "See https://a.io/x, or write to me@a.io.", "", []),
        ("It opens at 8 pm today.", "Es öffnet heute um 20 Uhr.", "Heute öffnet es um 20 Uhr.", []),
        ("See https://a.io/x?y=1.", "Siehe https://a.io/x?y=1!", "", []),
        ("See https://a.io/house.", "Siehe https://a.io/Haus.", "", ["urls"]),
        ("Write to me@a.io soon.", "Schreib bald an mich@a.io.", "", ["urls"]),
        ("Some text.", "", "", ["empty"]),
        ("", "", "", []),
        ("It is very good.", "Es ist sehr sehr sehr sehr gut.", "", ["looping"]),
        ("no no no no no no no", "nein nein nein nein nein", "", []),
        ("The house is very small.", "The house is very small", "", ["copied"]),
        ("Lord of the Rings II", "Lord of the Rings II", "Lord of the Rings II", []),
        ("The house is very small, and old too.", "Das Haus.", "", ["truncated"]),
    ],
)
def test_faults(source, output, reference, wanted):
    assert [*faults(source, output, reference, len(source))] == wanted


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("echo out of memory >&2; exit 4", "status 4, so nothing was scored.\nIt said: out of memory"),
        ("cat; kill -9 $$", "signal 9"),
        ("no-such-program", "status 127"),
        ("head -n 2", "given 3 lines and wrote 2"),
        ("echo loading; cat", "given 3 lines and wrote 4"),
        ("true", "wrote 0"),
        ("yes", "far more"),
        ("cat /dev/zero", "far more"),
        ("cat; printf '\\377'", "UTF-8"),
    ],
)
def test_a_command_that_goes_wrong_gives_no_score(line, message):
    with pytest.raises(UserError, match=message):
        Command(line, 30).translate(["a", "b", "c"])


@pytest.mark.parametrize("opening", ["", "exec >&-; "])
def test_a_command_that_hangs_is_stopped_with_all_that_it_started(tmp_path, opening):
    with pytest.raises(UserError, match="wrote nothing for 1 s"):
        Command(f"{opening}sleep 600 & echo $! > {tmp_path}/pid; wait", 1).translate(["a"])
    time.sleep(0.2)
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie"


def test_a_command_gets_any_amount_of_text_as_text():
    lines = ["$(exit 1) `x` ü\u2028" * 200] * 300
    assert Command("sleep 600 & cat", 30).translate(lines) == lines
    assert "hunter" not in Command("KEY=hunter2 mt", 1).name + Command("cat hunter2", 1).name
    assert Command(f"{sys.executable} {__file__} -x", 1).name.startswith(
        f"cmd:{Path(sys.executable).name} test_audit.py …"
    )


@pytest.mark.system
def test_the_command_reports_gates_and_logs_outside_a_workspace(files, run):
    model = "cmd:" + python("import sys\nfor line in sys.stdin: print(line.strip()[::-1])")
    command = ["sturdy", "audit", model, "--src", "my src.en", "--ref", "ref.de", "--direction", "en-de"]
    done = run(files, *command, "--preprocess", "cmd:cat", "--min", "retention=0.99", "--max", "empty=0", check=False)
    assert done.returncode == 3 and "failed: key 10%: retention" in done.stderr and "Traceback" not in done.stderr
    frame, folder = api.results("audit"), files / "reports/audit"
    assert len(frame) == 2 * 13 and f"{frame.bleu[1]:.1f}" in done.stdout and set(frame.lines) == {62}
    page = (folder / "index.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page and "<mark>" in page and "<svg" in page
    assert "<mark>" not in (folder / "without-text.html").read_text()
    assert json.loads((folder / "sentences.jsonl").read_text().split("\n")[0])["output"] == REFERENCES[0]
    client = MlflowClient(f"sqlite:///{files}/mlflow.db")
    (logged,) = client.search_runs([client.get_experiment_by_name("sturdymt").experiment_id])
    assert logged.data.metrics["test/bleu_key_10"] == pytest.approx(frame.bleu[1])
    assert (logged.info.status, logged.data.tags["sturdy.passed"]) == ("FINISHED", "False")

    failed = run(files, "sturdy", "audit", "cmd:head -n 1", *command[3:], "--name", "other", check=False)
    assert failed.returncode == 1 and not failed.stdout and not (files / "reports/other").exists()
