"""Input that is too large or too deep, and XML that points elsewhere."""

import gzip
import json
import re
import socket
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from sturdymt.data.formats.choice import read_pairs
from sturdymt.data.formats.layout import Layout
from sturdymt.data.formats.limits import MAX_DEPTH, MAX_RECORD
from sturdymt_models.errors import UserError

UNIT = '<tu><tuv xml:lang="de"><seg>{}</seg></tuv><tuv xml:lang="en"><seg>yes</seg></tuv></tu>'
SEG = '<tmx><tu><tuv xml:lang="de"><seg>'
LAUGHS = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(12))
LONG, DEEP = "longer than the limit of 1,000,000 characters", "deeper than the limit of 100 levels"

# Each file is its head, and then its filling for 4 GB.
ENDLESS = {
    "line.tsv": ("de\ten\n", "a", "limit of 10,000,000 characters"),
    "lines.tsv": ("de\ten\n", "\t" * 2_000_000 + "\n", LONG),
    "open-quote.csv": ('de,en\n"', "Satz,sentence\n", "line 2: .*quote in this row is probably not closed"),
    "row.csv": ('de,en\n"', 'a\n","', LONG),
    "line.jsonl": ("[", "[]," * 1_000_000 + "\n", LONG),
    "deep.jsonl": ("", "[" * 900_000 + "\n", DEEP),
    "deep.tmx": ("<tmx>", "<a>", DEEP),
    "segment.tmx": (SEG, "Wort\n", LONG),
    "inline.tmx": (SEG, "<hi>Wort</hi>", LONG),
    "attribute.tmx": ('<tmx a="', "a", LONG),
    "comment.tmx": ("<tmx><!--", "a\n", LONG),
    "laughs.tmx": (f'<!DOCTYPE tmx [<!ENTITY e0 "ha">{LAUGHS}]>{SEG}&e12;', " ", "the entity 'e0'"),
    "document.xml": ('<doc><src lang="de">', f"<seg>{'a' * 1000}</seg>", "one document is over the limit"),
    "segments.xml": ('<doc><src lang="de">', "<seg/>", "one document is over the limit"),
    "segment.sgm": ("<srcset><seg>", "Ein Satz. " * 10 + "\n", LONG),
    "no-tag.sgm": ("<" + "a" * 2_000_000 + "\n<doc " + "a" * 2_000_000 + ">\n", "<", "limit of 10,000,000"),
}
CAPPED = """
import json, resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from sturdymt.data.formats.choice import read_pairs
from sturdymt.data.formats.layout import Layout
from sturdymt_models.errors import UserError
refusals = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        list(read_pairs([path], Layout(["de", "en"])))
    except UserError as error:
        refusals[path.stem] = str(error)
print(json.dumps(refusals))
"""


def read(path, content):
    path.write_text(content, encoding="utf-8")
    return list(read_pairs([path], Layout(["de", "en"])))


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("endless")
    for name, (head, filling, _) in ENDLESS.items():
        block = (filling * -(-4_000_000 // len(filling))).encode()
        Path(folder, f"{name}.gz").write_bytes(gzip.compress(head.encode()) + gzip.compress(block) * 1000)
    done = subprocess.run([sys.executable, "-c", CAPPED, folder], capture_output=True, text=True)
    for path in folder.iterdir():
        path.unlink()
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", ENDLESS)
def test_endless_input_is_refused_within_2_gb(refusals, name):
    assert re.search(ENDLESS[name][2], refusals[name])


def test_the_limits_are_exact(tmp_path):
    def nested(depth):
        return '{"de": "ja", "en": "yes", "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"

    def wrapped(depth):
        return "<a>" * (depth - 3) + UNIT.format("ja") + "</a>" * (depth - 3)

    def row(length):
        return f"de,en\n{'a' * (length - 4)},yes\n"

    for name, content, limit, message in [
        ("a.jsonl", nested, MAX_DEPTH, DEEP),
        ("a.tmx", wrapped, MAX_DEPTH, DEEP),
        ("a.csv", row, MAX_RECORD, LONG),
        ("a.tmx", lambda length: UNIT.format("a" * length), MAX_RECORD, LONG),
    ]:
        assert read(tmp_path / name, content(limit))[0][1] == "yes"
        with pytest.raises(UserError, match=message):
            read(tmp_path / name, content(limit + 1))


@pytest.mark.parametrize(
    ("name", "head", "record", "tail"),
    [
        ("a.csv", "de,en\n", "{},yes\n", ""),
        ("a.jsonl", "", '{{"de": "{}", "en": "yes"}}\n', ""),
        ("one-line.tmx", "<tmx>", UNIT, "</tmx>"),
    ],
    ids=["csv", "jsonl", "tmx"],
)
def test_a_large_file_is_streamed(tmp_path, name, head, record, tail):
    path = tmp_path / name
    path.write_text(head + record.format("Wort " * 1000) * 4000 + tail)
    tracemalloc.start()
    try:
        assert sum(1 for pair in read_pairs([path], Layout(["de", "en"])) if pair) == 4000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 5
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("place", ["file", "server"])
def test_xml_loads_nothing_from_outside(tmp_path, place):
    outside, path = tmp_path / "outside.dtd", tmp_path / "a.tmx"
    outside.write_text('<!ENTITY secret "geheim">')
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = outside.as_uri() if place == "file" else f"http://127.0.0.1:{server.getsockname()[1]}/outside.dtd"
        include = f'<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" parse="text" href="{url}"/>'
        assert read(path, f'<!DOCTYPE tu SYSTEM "{url}">{UNIT.format("ja" + include)}') == [("ja", "yes")]
        for doctype in (f'SYSTEM "{url}"', f'[<!ENTITY secret SYSTEM "{url}">]', f'[<!ENTITY % p SYSTEM "{url}">%p;]'):
            with pytest.raises(UserError, match="no other is expanded or loaded"):
                read(path, f"<!DOCTYPE tu {doctype}>{UNIT.format('&secret;')}")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):  # nobody has called
            server.accept()
