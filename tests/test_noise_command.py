import gzip
import os
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from sturdymt.cli.noise import noise
from sturdymt.data import downloads
from sturdymt_models.errors import UserError
from sturdymt_models.noise.kinds import make_kind
from sturdymt_models.noise.noiser import word_noiser

STURDY = [sys.executable, "-c", "from sturdymt.cli.app import main; main()", "noise"]
# More than one block of the reader.
LINES = ["A green house stands here.", "Yes", "", "Two dogs, running"] * 2000
TEXT = "".join(f"{line}\n" for line in LINES)

app = typer.Typer()
app.command()(noise)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text").write_text(TEXT)
    Path("errors").write_text("house hous\ngreen grean\n")
    Path("published").write_text("house hause\ngreen gren\n")
    monkeypatch.setattr(downloads, "error_list", lambda lang: Path("published"))


def run(arguments, stdin=None):
    result = CliRunner().invoke(app, arguments.split(), input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def test_files_archives_and_standard_input_give_the_library_s_noise():
    noisy = word_noiser(make_kind("key", "en"), LINES, 0.1, seed=7)(LINES, range(len(LINES)))
    Path("text.gz").write_bytes(gzip.compress(TEXT.encode()))
    for file in ("text", "text.gz", "-"):
        result = run(f"{file} --kind key --rate 0.1 --seed 7", TEXT)
        assert result.stdout == "".join(f"{line.text}\n" for line in noisy)
        assert result.stderr == "Achieved rate: 0.1000 (1,800 of 18,000 words changed).\n"


@pytest.mark.parametrize("file", ["messy", "-"])
@pytest.mark.parametrize(
    ("saved_as", "option"),
    [("utf-8", "utf-8"), ("utf-8", "utf-8-sig"), ("utf-16-be", "utf-16"), ("gb18030", "gb18030")],
)
def test_every_other_byte_stays(file, saved_as, option):
    messy = "\ufeff{}  cafe\u0301\t({})\r\n\r\n a\rb\x85c\u2028d\xa0{}, \n\nend "
    Path("messy").write_bytes(content := messy.format("House", "house", "HOUSE").encode(saved_as))
    Path("errors").write_bytes("\ufeffhouse hous".encode(saved_as))
    command = f"{file} --kind natural --lexicon errors --encoding {option} --rate"
    assert run(f"{command} 0", content).stdout_bytes == content
    assert run(f"{command} 1", content).stdout_bytes == messy.format("Hous", "hous", "HOUS").encode(saved_as)


@pytest.mark.parametrize("content", [b"", b"\n", b"\xef\xbb\xbf", b" \r\n\n"])
def test_text_without_words_passes_through(content):
    result = run("- --kind swap --rate 0.5", content)
    assert (result.stdout_bytes, result.stderr) == (content, "Achieved rate: 0.0000 (0 of 0 words changed).\n")


def test_no_protect_lets_addresses_change():
    assert run("- --kind case --rate 1", "see a@b.org").stdout == "SEE a@b.org"
    assert run("- --kind case --rate 1 --no-protect", "see a@b.org").stdout == "SEE A@B.ORG"


def test_rows_of_a_table_that_cannot_be_used_are_reported():
    Path("errors").write_text("word,error\nhouse,hous\na lot,alot\ngreen,\n")
    result = run("- --kind natural --rate 1 --lexicon errors", "a green house")
    assert result.stdout == "a green hous"
    assert "skipped 2 of the rows of errors, first on line 3" in result.stderr


def test_an_unreachable_rate_is_reported():
    result = run("- --kind swap --rate 0.5", "a word of it\n")
    assert result.stdout == "a wrod of it\n"
    assert "0.2500" in result.stderr and "0.5 is not reachable" in result.stderr


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--kind natural", "gren hause"),
        ("--kind natural --lexicon errors", "grean hous"),
        ("--kind natural-unseen --lexicon errors", "grean hous"),
        ("--kind natural --split-on text", "gren house"),
        ("--kind natural-unseen --split-on text", "green hause"),
        ("--kind natural-unseen --split-on text --lexicon errors", "green hous"),
        ("--kind natural-unseen", "green hause"),
        ("--kind natural:3+diacritics --lexicon errors", "grean hous"),
        ("--kind natural+natural-unseen --split-on text", "gren hause"),
    ],
)
def test_which_errors_are_used(options, expected):
    result = run(f"- --rate 1 {options}", "green house")
    assert result.stdout == expected
    assert ("split on standard input" in result.stderr) == (options == "--kind natural-unseen")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("text --kind key --rate 10", "from 0 to 1, not 10"),
        ("text --kind key --rate nan", "from 0 to 1, not nan"),
        ("text --kind keys --rate 0.1", "Did you mean 'key'"),
        ("text --kind key+swop --rate 0.1", "Did you mean 'swap'"),
        ("text --kind key+swap --rate 0.1 --lexicon errors", "uses no error list"),
        ("gone --kind key --rate 0.1", "gone does not exist"),
        (". --kind key --rate 0.1", "is a folder"),
        ("text --kind key --rate 0.1 --lexicon errors", "uses no error list"),
        ("text --kind natural --rate 0.1 --lexicon empty", "empty holds no errors"),
        ("text --kind natural --rate 0.1 --lexicon text", "text: Line 2 .* no variant for 'Yes'"),
        ("- --kind natural --rate 0.1 --lexicon -", "Only one"),
        ("text --kind key --rate 1 --lang de --encoding ascii", "ascii cannot hold"),
    ],
)
def test_mistakes_are_named(arguments, message):
    Path("empty").touch()
    Path("text").write_text("pp ll\nYes\n" * 20)
    with pytest.raises(UserError, match=message):
        run(arguments)


def test_bad_bytes_late_in_the_file_stop_it_before_any_output():
    Path("text").write_bytes(TEXT.encode() + b"\xff")
    result = CliRunner().invoke(app, ["text", "--kind", "key", "--rate", "0.1"])
    assert "text, line 8001" in str(result.exception)
    assert result.stdout_bytes == b""


def test_another_process_gives_the_same_text_from_a_pipe_and_never_imports_torch():
    options = "--kind natural-unseen --rate 0.05 --lexicon errors --split-on text"
    Path("errors").write_text("house hous hause huose howse\ngreen grean gren greene\n")
    for hash_seed in ("1", "2"):
        result = subprocess.run(
            [*STURDY, "/dev/stdin", *options.split()],
            input=TEXT,
            capture_output=True,
            text=True,
            env=os.environ | {"PYTHONHASHSEED": hash_seed, "PYTHONPROFILEIMPORTTIME": "1"},
        )
        assert result.stdout == run(f"text {options}").stdout != TEXT
        assert "numpy" in result.stderr and " torch" not in result.stderr


def test_a_closed_pipe_ends_it_quietly():
    Path("text").write_text(TEXT * 10)
    command = [*STURDY, "text", "--kind", "key", "--rate", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"A green house stands here.\n"
        process.stdout.close()
        assert process.stderr.read() == b""
