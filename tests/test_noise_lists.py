"""Error lists as users save them, and as `sturdy errors` extracts them."""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from sturdymt.cli.errors import errors
from sturdymt.data.downloads import error_list
from sturdymt.data.noise_lists import published_lexicon, read_lexicon
from sturdymt.data.reader import read_lines
from sturdymt_models.errors import UserError
from sturdymt_models.noise.kinds import make_kind
from sturdymt_models.noise.lexicon import Lexicon
from sturdymt_models.noise.noiser import word_noiser

app = typer.Typer()
app.command()(errors)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, *options):
    Path("list").write_bytes(content.encode())
    return list(read_lexicon("list", "utf-8", *options).lines())


@pytest.mark.parametrize(
    "content",
    [
        "their thier there\nfür fur\n",
        "their\tthier\tthere\r\n\r\nfür\tfur\t\r\n",
        "word variants\ntheir thier there\nfür fur\n",
        "word,error\ntheir,thier\ntheir,there\nfür,fur",
        "\ufeffWORD ; Error \r\ntheir ; thier\r\ntheir;there\r\n;\r\nfür;fur\r\n",
        "misspelling\tcorrect spelling\nthier\ttheir\nthere\ttheir\nfur\tfür\n",
        'sep=;\nOur typos, 2024;;\n\n"Word";"Variant 1";"Variant 2"\n"their";"thier";"there"\n"für";"fur";""\n',
        ',count,typo,note,word\n0,12,thier,"two\nlines",their\n1,3,there,,their\n2,1,fur,"a ""b""",für\n',
        'word,variants\ntheir,"thier, there"\nfür,fur\n',
        'word,variants\ntheir,"thier\nthere"\nfür,fur\n',
        "word,variants\ntheir,thier there\nword,variants\nfür,fur\n",
        "word,variant,,\ntheir,thier,there,\nfür,fur,,\n",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(content):
    assert read(content, pytest.fail) == ["für fur", "their there thier"]


def test_words_that_could_be_a_header_stay_words():
    assert read("word wrod\nerror eror\nright wrong rigth\n") == ["error eror", "right rigth wrong", "word wrod"]


def test_phrases_and_half_rows_are_skipped_and_reported():
    skipped = []
    content = 'word,error,note\nthe,teh,"a\nb"\na lot,alot\nanother,an other\n,x\ny,\netc.,ect\n'
    assert read(content, skipped.extend) == ["the teh"]
    assert skipped == [4, 5, 6, 7, 8]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("thier,their\n", "Line 1 has a comma .* no header .* `word,error`"),
        ("Wort;Fehler\nfür;fur\n", "Line 1 has a comma or semicolon"),
        ("the teh\nof fo\ntheir thier, there\n", "Line 3 has a comma"),
        ("thier -> their\n", "an arrow"),
        ("the\tteh\na lot\talot\n", "Line 2 has several words before a TAB"),
        ("their: thier\nthe: teh\n", "a sign after the word"),
        ("their = thier\n", "a sign after the word"),
        ("their\tthier\t12\nthe\tteh\t3\n", "a column of numbers"),
        ('"their"\t"thier"\n', "quotes round the word"),
        ("the teh\rof fo\r", "CR alone"),
        ("word,correction,error\na,b,c\n", "Both 'word' and 'correction'"),
        ('word,error\nthe,teh\nof,"fo\nto,ot\n', "row on line 3 cannot be read"),
        ("error,word\nthier,there,their\n", "Line 2 has more cells than the header"),
        ("Original\tCorrected\nteh\tthe\n", "Line 1 looks like a header"),
        ("typo\tfix\nteh\tthe\n", "Name the columns word and error"),
        ("word,error\n", "holds no errors"),
    ],
)
def test_a_list_that_could_be_misread_is_refused(content, message):
    with pytest.raises(UserError, match=message):
        read(content)


@pytest.mark.parametrize("lang", ["en", "de", "fr", "cs"])
def test_the_published_lists_are_plain_lines_for_all_their_junk(mirror, lang):
    assert list(published_lexicon(lang).lines()) == list(Lexicon.parse(read_lines(error_list(lang))).lines())


PAIRS = [
    ("I know you’re right, because it is theirs.", "i know youre right becuase it is theirs"),
    ("Because the café is big, we like it a lot.", "Becuase the cafe is huge , we like it alot ."),
    ("They left their car there today.", "They left there car there 2day."),
    ("See #winter on www.house.org at 1984 hours", "See #wintr on www.hous.org at 1894 hours"),
    ("", ""),
]


def mine(pairs, *options):
    for name, lines in zip(("clean", "noisy"), zip(*pairs, strict=True), strict=True):
        Path(name).write_text("".join(f"{line}\n" for line in lines))
    result = CliRunner().invoke(app, ["clean", "noisy", *options], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def test_misspellings_are_kept_and_rewrites_are_not():
    result = mine(PAIRS)
    assert result.stdout == "because becuase\ncafé cafe\ntoday 2day\nyou're youre\n"
    assert result.stderr == (
        "4 errors for 4 words. 4 of 5 lines differ.\nReplaced words: 5 kept, 4 rewrites, 1 real words, 0 too rare.\n"
    )
    assert read(result.stdout) == result.stdout.splitlines()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--min-count 2", "because"),
        ("--min-similarity 0.8", "because you're"),
        ("--real-words", "because café their today you're"),
    ],
)
def test_options_choose_what_is_kept(options, words):
    assert [line.split()[0] for line in mine(PAIRS, *options.split()).stdout.splitlines()] == words.split()


def test_an_error_that_the_corrector_missed_once_is_no_real_word():
    pairs = [("all the people", "all the ppl")] * 2 + [("some ppl", "some ppl")]
    assert mine(pairs).stdout == "people ppl\n"


def test_it_finds_the_list_that_made_the_noise():
    made = ["garden gardn garten", "playing plaing", "young yuong"]
    clean = ["Young children are playing in the garden."] * 50
    noisy = word_noiser(make_kind("natural", "en", Lexicon.parse(made)), clean, 0.2, seed=1)(clean, range(50))
    assert mine(zip(clean, (line.text for line in noisy), strict=True)).stdout.splitlines() == made


def test_skipped_lines_are_reported_and_give_no_errors():
    result = mine([*PAIRS, ("one cat sat down here", "two cot lay up now"), ("word " * 1001, "wrod " * 1001)])
    assert result.stdout == mine(PAIRS).stdout
    assert "little in common: 1, first line 6." in result.stderr and "over 1,000 words: 1." in result.stderr


@pytest.mark.parametrize(
    ("pairs", "options", "message"),
    [
        ([("The house.", "the house")], "", "have the same words"),
        ([(PAIRS[n][0], PAIRS[n + 1][1]) for n in range(3)], "", "not aligned: 3 of 3 lines"),
        ([("a\nb", "a")], "", "line counts differ: clean has 2 and noisy has 1"),
        ([("the big house", "the huge house")], "", "passes for a misspelling"),
        ([("word " * 1001, "wrod")], "", "over 1,000 words"),
        (PAIRS, "--min-similarity 60", "from 0 to 1, not 60"),
    ],
)
def test_mistakes_are_named(pairs, options, message):
    with pytest.raises(UserError, match=message):
        mine(pairs, *options.split())


def test_it_reads_archives_and_pipes_and_never_imports_torch():
    expected = mine(PAIRS).stdout
    Path("clean.gz").write_bytes(gzip.compress(Path("clean").read_bytes()))
    main = "import typer; from sturdymt.cli.errors import errors; typer.run(errors)"
    command = [sys.executable, "-X", "importtime", "-c", main, "clean.gz", "-"]
    result = subprocess.run(command, input=Path("noisy").read_text(), capture_output=True, text=True)
    assert result.stdout == expected
    assert "regex" in result.stderr and " torch" not in result.stderr
