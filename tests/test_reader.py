import bz2
import gzip
import io
import lzma
import os
import sys
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sturdymt.data import reader
from sturdymt.data.reader import RawText, read_aligned, read_lines
from sturdymt_models.errors import UserError

LINES = ["Ein Mädchen läuft.", "", "  Zwei\tHunde 🐕 "]
CLEAN = "".join(f"{line}\n" for line in LINES)


@pytest.fixture
def write(tmp_path):
    def write(content, name="text.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def refusal(lines):
    with pytest.raises(UserError) as caught:
        list(lines)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a b é.txt", CLEAN.encode(), "utf-8"),
        ("bom", CLEAN.encode("utf-8-sig"), "utf-8"),
        ("bom", CLEAN.encode("utf-8-sig"), "utf-8-sig"),
        ("crlf", CLEAN.replace("\n", "\r\n").encode(), "utf-8"),
        ("no-final-newline", CLEAN[:-1].encode(), "UTF8"),
        ("a.gz", gzip.compress(CLEAN.encode(), mtime=0), "utf-8"),
        ("a.XZ", lzma.compress(CLEAN.encode()), "utf-8"),
        ("a.bz2", bz2.compress(CLEAN.encode()), "utf-8"),
        ("little", f"\ufeff{CLEAN}".encode("utf-16-le"), "utf-16"),
        ("big", f"\ufeff{CLEAN}".encode("utf-16-be"), "utf-16"),
        ("bare", CLEAN.encode("utf-16-be"), "utf-16-be"),
        ("wide", CLEAN.encode("utf-32"), "utf-32"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("block_bytes", [1, 4096])
def test_saved_forms_read_as_the_clean_file(write, monkeypatch, name, content, encoding, block_bytes):
    monkeypatch.setattr(reader, "BLOCK_BYTES", block_bytes)
    assert list(read_lines(write(content, name), encoding)) == LINES


def test_only_lf_ends_a_line_and_nothing_is_normalised(write):
    line = "a\rb\tc\x85d\u2028e\x0cf e\u0301 \ufeff"
    assert list(read_lines(write(f"{line}\n\ufeffnext\n"))) == [line, "\ufeffnext"]


@pytest.mark.parametrize(("text", "lines"), [("", []), ("\ufeff", []), ("\n", [""]), ("\ufeff\r\n\n", ["", ""])])
def test_empty_files_and_blank_lines(write, text, lines):
    assert list(read_lines(write(text))) == lines


def test_standard_input_is_read_as_it_arrives(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as keyboard:
        monkeypatch.setattr(sys, "stdin", stdin)
        keyboard.write("\ufeffeins\r\n".encode())
        assert next(read_lines("-")) == "eins"


@given(
    text=st.text(st.sampled_from("a ä\n\r\x85\u2028\ufeff🐕\u0301")),
    block_bytes=st.integers(1, 9),
    codecs=st.sampled_from([("utf-8", "utf-8"), ("utf-16-be", "utf-16"), ("utf-16-le", "utf-16")]),
)
def test_any_text_survives_any_block_size(text, block_bytes, codecs):
    content = f"\ufeff{text}".encode(codecs[0])
    *ended, last = text.split("\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "BLOCK_BYTES", block_bytes)
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        raw = RawText("-", codecs[1])
        assert "".join(raw).encode(raw.encoding) == content
        sys.stdin.buffer.seek(0)
        assert list(read_lines("-", codecs[1])) == [line.removesuffix("\r") for line in ended] + [last] * bool(last)


@pytest.mark.parametrize("good_lines", [0, 2, 50_000])
def test_bad_bytes_name_the_file_the_line_and_the_setting(write, good_lines):
    path = write(b"gut\n" * good_lines + "schön\n".encode("cp1252"))
    message = refusal(read_lines(path))
    assert message.startswith(f"{path}, line {good_lines + 1}: not valid utf-8")
    assert "--encoding" in message and "data.encoding" in message
    assert list(read_lines(path, "cp1252"))[-1] == "schön"


def test_a_character_cut_off_at_the_end_is_refused(write):
    assert "line 2: not valid" in refusal(read_lines(write("a\nä".encode()[:-1])))


@pytest.mark.parametrize("saved_as", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("read_as", ["utf-8", "latin-1"])
def test_utf16_is_never_misread(write, saved_as, read_as):
    message = refusal(read_lines(write("plain\n".encode(saved_as)), read_as))
    assert "line 1" in message and "utf-16" in message


def test_utf16_without_a_bom_is_not_guessed(write):
    assert "utf-16-le" in refusal(read_lines(write("plain\n"), "utf-16"))


@pytest.mark.parametrize("encoding", ["utf-9", "hex", "rot13", ""])
def test_unknown_encoding(write, encoding):
    assert f"Unknown encoding {encoding!r}" in refusal(read_lines(write(CLEAN), encoding))


def test_paths_that_are_not_files(tmp_path, write):
    assert "gone.gz does not exist" in refusal(read_lines(tmp_path / "gone.gz"))
    assert "is a folder" in refusal(read_lines(tmp_path))
    assert "Cannot read" in refusal(read_lines(write(CLEAN) / "inside"))


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads any file")
def test_no_permission(write):
    path = write(CLEAN)
    path.chmod(0)
    assert "No permission" in refusal(read_lines(path))


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".xz", lzma), (".bz2", bz2)])
def test_damaged_archives(write, suffix, module):
    packed = module.compress(CLEAN.encode() * 50)
    for content in (packed[:-9], packed[:12] + bytes(20) + packed[32:], CLEAN.encode()):
        assert "is damaged" in refusal(read_lines(write(content, f"a{suffix}")))


def test_the_line_limit_is_exact(write, monkeypatch):
    monkeypatch.setattr(reader, "MAX_LINE_LENGTH", 20)
    monkeypatch.setattr(reader, "BLOCK_BYTES", 8)
    assert list(read_lines(write("a\n" + "ä" * 20 + "\nb"))) == ["a", "ä" * 20, "b"]
    assert "line 2: longer than the limit of 20" in refusal(read_lines(write("a\n" + "ä" * 21 + "\nb")))


def test_a_huge_line_is_refused_without_being_held(write):
    path = write(gzip.compress(b"a" * 1_000_000) * 1000, "gigabyte.gz")
    tracemalloc.start()
    try:
        assert "10,000,000 characters" in refusal(read_lines(path))
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()


def test_aligned_files(write):
    paths = [write("a\n\nc\n", "src"), write("\ufeffx\r\ny\r\nz", "tgt")]
    assert list(read_aligned(paths)) == [("a", "x"), ("", "y"), ("c", "z")]


@pytest.mark.parametrize("counts", [(3, 7), (7, 3), (0, 1), (2, 2, 5)])
def test_unequal_files_give_both_names_and_counts(write, counts):
    paths = [write("line\n" * count, f"file{index}") for index, count in enumerate(counts)]
    assert f"{paths[0]} has {counts[0]} and {paths[-1]} has {counts[-1]}." in refusal(read_aligned(paths))


def test_standard_input_cannot_be_two_files():
    assert "Only one" in refusal(read_aligned(["-", "-"]))


def test_real_text_with_next_line_characters(mirror):
    folder = mirror / "newstest" / "en-de"
    assert sum(1 for _ in read_aligned(sorted(folder.glob("newstest2009.*")))) == 2525


@pytest.mark.parametrize(
    ("text", "message"),
    [(b"a\nb\n\n \n", "has 4 and .* ends with blank lines"), (b"a\rb\r", "CR alone"), (b"a\nb\n\nc", "Line n of each")],
)
def test_unequal_files_are_told_the_likely_cause(tmp_path, text, message):
    (tmp_path / "one").write_bytes(text)
    (tmp_path / "two").write_bytes(b"a\nb\n")
    with pytest.raises(UserError, match=message):
        [*read_aligned([tmp_path / "one", tmp_path / "two"])]
