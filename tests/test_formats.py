"""The readers of parallel text, on files as programs and spreadsheets write them."""

import csv
import gzip
import io
import json
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sturdymt.data.formats.choice import read_pairs
from sturdymt.data.formats.languages import closeness
from sturdymt.data.formats.layout import Layout
from sturdymt_models.errors import UserError
from sturdymt_models.text import normalise

PAIRS = [
    ("Ein Mädchen läuft, schnell.", "A girl runs, fast."),
    ('"Hallo", sagt er; sie nickt.', '"Hello," he says; she nods.'),
    ("NA", "null"),
    ("=1+1", "007"),
    ("Tom &amp; Jerry <s>", "${x} @@"),
]
IN_ORDER = {"de": "1", "en": "2"}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Writes one file, or one for each language, and gives the pairs as a model would see them."""
    folder = tmp_path_factory.mktemp("formats")

    def read(name, *contents, languages=("de", "en"), **options):
        paths = [folder / f"{index}-{name}" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [pair and tuple(map(normalise, pair)) for pair in read_pairs(paths, Layout(languages, **options))]

    return read


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def tsv(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def tmx(pairs, tags=("de", "en")):
    root = ElementTree.Element("tmx", version="1.4")
    body = ElementTree.SubElement(root, "body")
    for pair in pairs:
        unit = ElementTree.SubElement(body, "tu")
        for tag, text in zip(tags, pair, strict=True):
            ElementTree.SubElement(ElementTree.SubElement(unit, "tuv", {"xml:lang": tag}), "seg").text = text
    return ElementTree.tostring(root, encoding="unicode")


def segs(texts):
    return "".join(f'<seg id="{number}">{escape(text)}</seg>\n' for number, text in enumerate(texts, start=1))


def wmt_xml(pairs):
    de, en = map(segs, zip(*pairs, strict=True))
    return f'<dataset><doc id="a"><src lang="de"><p>{de}</p></src><ref lang="en"><p>{en}</p></ref></doc></dataset>'


def sets(pairs):
    de, en = map(segs, zip(*pairs, strict=True))
    return (
        f'<srcset srclang="german">\n<doc docid="a">\n<title>Titel</title>{de}</doc>\n</srcset>\n',
        f'<refset srclang="german" trglang="en">\n<doc sysid="ref" docid="a">\n{en}</doc>\n</refset>\n',
    )


def texts(excluded=""):
    tricky = st.sampled_from([*"\"',;\t|\n\r\\<>& \x85\u2028\ufeff", "&amp;", "</seg>", "]]>", "sep=;", "ä🐕"])
    letters = st.characters(exclude_categories=["Cs", "Cc", "Cn"])
    pieces = st.lists((tricky | letters).filter(lambda piece: piece not in excluded), max_size=6)
    return pieces.map("".join).filter(str.strip)


def any_pairs(excluded=""):
    return st.lists(st.tuples(texts(excluded), texts(excluded)), min_size=1, max_size=4)


def seen(pairs):
    return [tuple(map(normalise, pair)) for pair in pairs]


@given(any_pairs(), st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_any_text_comes_back_from_csv(read, pairs, delimiter, quoting):
    content = table([("de", "en"), *pairs], delimiter=delimiter, quoting=quoting, lineterminator="\r\n")
    assert read("a.csv", content) == seen(pairs)


@given(any_pairs("\t\n"))
def test_any_text_comes_back_from_tsv(read, pairs):
    assert read("a.tsv", tsv([("de", "en"), *pairs]), format="tsv") == seen(pairs)


@given(any_pairs(), st.booleans())
def test_any_text_comes_back_from_json_lines(read, pairs, escaped):
    lines = (json.dumps({"translation": {"en": en, "de": de}}, ensure_ascii=escaped) for de, en in pairs)
    assert read("a.jsonl", "\n".join(lines)) == seen(pairs)


@given(any_pairs())
def test_any_text_comes_back_from_markup(read, pairs):
    assert read("a.tmx", tmx(pairs)) == seen(pairs)
    assert read("a.xml", wmt_xml(pairs)) == seen(pairs)
    assert read("a.xml", f"<mteval>{''.join(sets(pairs))}</mteval>") == seen(pairs)
    for name in ("a.xml", "a.sgm"):
        assert read(name, *sets(pairs)) == seen(pairs)
    assert read("a.sgm", "".join(sets(pairs))) == seen(pairs)


CLEAN = [("de", "en"), *PAIRS]
SAVED = {
    "bom-and-crlf": "\ufeff" + table(CLEAN, lineterminator="\r\n"),
    "semicolons": table(CLEAN, delimiter=";"),
    "sep-line": "\ufeffsep=;\r\n" + table(CLEAN, delimiter=";"),
    "odd-sep-line": '"sep=~"\n' + table(CLEAN, delimiter="~"),
    "line-breaks": table([("de", "en"), *((de.replace(" ", "\r\n"), en.replace(" ", "\n\n")) for de, en in PAIRS)]),
    "title": table([['Our "best" corpus,\nof 2024'], [], ["", ""], *CLEAN], delimiter=";"),
    "title-with-languages": table([["Source: English", "Target: German"], [], *CLEAN]),
    "title-with-commas": "English, German\n" + table(CLEAN, delimiter=";"),
    "empty-rows": table([row for pair in CLEAN for row in (pair, [], ["", " "])]),
    "names-in-another-order": table([(" ENGLISH ", "Deutsch"), *(pair[::-1] for pair in PAIRS)]),
    "more-columns": table([("", "de_id", "Text (de)", "en-GB", ""), *(("", 7, *pair, "ok") for pair in PAIRS)]),
    "spaces-after-commas": table(CLEAN, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "joined-files": table([*CLEAN[:3], CLEAN[0], *CLEAN[3:]]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_spreadsheets_csv_reads_as_the_clean_one(read, form):
    assert read("a.csv", SAVED[form]) == PAIRS


def test_suffix_format_encoding_and_columns(read):
    assert read("a.TSV.gz", gzip.compress(tsv(CLEAN).encode())) == PAIRS
    assert read("a.dat", table(CLEAN), format="csv") == PAIRS
    assert read("a.txt", table(CLEAN, delimiter="\t").encode("utf-16"), format="csv", encoding="utf-16") == PAIRS
    assert read("a.csv", table([("Frage", "de"), *PAIRS]), columns={"de": "frage", "en": "de"}) == PAIRS
    declared = f'<?xml version="1.0" encoding="UTF-16"?>{tmx(PAIRS)}'.encode("utf-16")
    assert read("a.tmx", declared, encoding="utf-16") == PAIRS


@pytest.mark.parametrize("header", [[], [("DE", "English")], [("source", "target")], [("A title",)]])
@pytest.mark.parametrize("delimiter", ",;")
def test_columns_by_number(read, header, delimiter):
    pairs = read("a.csv", table([*header, *PAIRS], delimiter=delimiter), columns=IN_ORDER)
    assert [pair for pair in pairs if pair] == PAIRS
    assert read("a.tsv", tsv(pair[::-1] for pair in PAIRS), columns={"de": "2", "en": "1"}) == PAIRS


def test_a_record_that_lacks_a_language_is_marked(read):
    assert read("a.csv", "de,en\nja,yes\nnein\n ,no\n") == [("ja", "yes"), None, None]
    lines = ['{"DE": 1.50, "English": "x"}', "", '{"de": "a"}', '{"de": null, "en": "b"}', '{"de": NaN, "en": "b"}']
    assert read("a.jsonl", "\n".join(lines)) == [("1.50", "x"), None, None, None]
    units = tmx([("ja", "oui")], ("de", "fr")) + tmx([("ja", "yes")]) + tmx([("sí", "oui")], ("es", "fr"))
    assert read("a.tmx", f"<all>{units}</all>") == [None, ("ja", "yes"), None]


def test_json_by_path_and_by_position(read):
    record = '{"row": {"q": "ja", "a": ["yes", "yeah"]}}'
    assert read("a.json", record, columns={"de": "row.q", "en": "row.a.1"}) == [("ja", "yes")]
    assert read("a.json", '["ja", "yes"]', columns=IN_ORDER) == [("ja", "yes")]


def test_a_translation_memory_as_tools_export_it(read):
    content = """<?xml version="1.0" encoding="UTF-8"?>
    <!DOCTYPE tmx PUBLIC "-//LISA OSCAR:1998//DTD for Translation Memory eXchange//EN" "tmx14.dtd">
    <tmx version="1.4" xmlns="http://www.lisa.org/tmx14"><header srclang="en-US"><note>A note</note></header><body>
    <tu tuid="1"><prop type="x">A property</prop>
      <tuv xml:lang="EN-US"><seg>Press <bpt i="1">&lt;a title="<sub>Tip</sub>"&gt;</bpt>Save<ept
        i="1">&lt;/a&gt;</ept>.<ph>&lt;br/&gt;</ph>Then <hi>wait</hi><ph/>!</seg></tuv>
      <tuv xml:lang="fr"><seg>Autre</seg></tuv>
      <tuv lang="de-AT"><seg>Österreichisch</seg></tuv>
      <tuv xml:lang="de"><note>Geprüft</note><seg><![CDATA[a < b]]> &amp;<!-- no --> &#x63;</seg></tuv>
    </tu></body></tmx>"""
    assert read("a.tmx", content) == [("a < b & c", "Press Save. Then wait!")]
    assert read("a.tmx", content, columns={"de": "de-at"})[0][0] == "Österreichisch"


def test_wmt_xml_takes_the_first_reference_and_no_output(read):
    content = """<dataset><doc id="a"><src lang="de"><seg id="1">eins</seg><seg id="2">zwei</seg></src>
      <hyp system="x" lang="en"><seg id="1">won</seg></hyp>
      <ref lang="en" translator="B"><seg id="2">two</seg></ref>
      <ref lang="en" translator="C"><seg id="1">a</seg><seg id="2">b</seg></ref></doc>
      <doc id="b"><src lang="de"><seg id="1">drei</seg></src></doc></dataset>"""
    assert read("a.xml", content) == [None, ("zwei", "two"), None]


def test_sgml_that_is_no_xml(read):
    de = '<srcset srclang=any><DOC docid=a>\n<SEG id=1> A&B < C &copy=1 <b>\nD &#228; </SEG><seg id="2"/></DOC>'
    references = (f"<doc sysid='{name}' docid='a'><seg id=1>{name}</seg><seg id=2></seg></doc>" for name in "XY")
    assert read("a.sgm", de, f"<refset trglang=en>{''.join(references)}") == [
        ("A&B < C &copy=1 <b> D ä", "X"),
        ("", ""),
    ]


@pytest.mark.parametrize(
    ("label", "lang", "expected"),
    [
        *[(label, "de", 2) for label in ("DE", "deu", "German", "text_de", "Source (German)", "translation.de")],
        *[(label, "de", 1) for label in ("de-DE", "de_at", "German (Austria)")],
        *[(label, "de", 0) for label in ("en-DE", "de_id", "de_score", "I speak German", "source", "")],
        *[("zh-Hans-CN", "zh", 1), ("pt-BR", "pt_BR", 2), ("pt-PT", "pt_BR", 0), ("YO", "yo", 2), ("src", "src", 2)],
    ],
)
def test_how_closely_a_label_names_a_language(label, lang, expected):
    assert closeness(label, lang) == expected


DE, EN = sets(PAIRS)


@pytest.mark.parametrize(
    ("name", "contents", "options", "message"),
    [
        ("a.tsv", [tsv(PAIRS)], {}, "no header, give the order: data.columns=de,en or data.columns=en,de"),
        ("a.csv", ["My corpus;\nsource;target\na;b\n"], {}, "it has 'source', 'target'.\n.*data.columns.de=NAME"),
        ("a.csv", [table(CLEAN)], {"columns": {"de": "Dt"}}, "no header with both 'Dt' and 'en'"),
        ("a.csv", [table(CLEAN)], {"columns": {"de": "en"}}, "Both languages would come from 'en'"),
        ("a.csv", [table(CLEAN)], {"columns": {"de": "2", "en": "1"}}, "the other way round"),
        ("a.csv", [table(CLEAN)], {"columns": {"de": "0", "en": "1"}}, "counted from 1"),
        ("a.csv", ["de-DE,de-AT,en\na,b,c\n"], {}, "several columns for de: 'de-DE', 'de-AT'"),
        ("a.csv", ["a,b;c\n"], {"columns": IN_ORDER}, "',' and ';' could both"),
        ("a.csv", ["eins\nzwei; drei\nvier\n"], {"columns": IN_ORDER}, "no 2 columns"),
        ("a.csv", ["de,en\nja,yes\nNa, gut,Fine\n"], {}, "line 3: 3 cells, in a table of 2 columns. Quote"),
        ("a.csv", ['de,en\n"a\nb",c\n"offen,open\nja,yes\n'], {}, "line 4: a quote is not closed"),
        ("a.csv", ['de,en\n"offen,open\n"ja",yes\n'], {}, "line 2: a quote is not closed"),
        ("a.csv", ["de,en\rja,yes\r"], {}, "CR alone"),
        ("a.csv", ["de,en\nja,\n"], {}, "no record with text in both"),
        ("a.csv", ["\ufeff\n"], {}, "is empty"),
        ("a.csv", ["de,en\nBär,bear\n".encode("cp1252")], {}, "line 2: not valid utf-8.*data.encoding"),
        ("a.tsv", ["de\ten\nja\tyes\tsir\n"], {}, "line 2: 3 cells.*Remove the TABs"),
        ("a.tsv", [table(CLEAN, delimiter="\t")], {}, "line 3: a cell is quoted.*data.format=csv"),
        ("a.tsv", ['"de"\t"en"\n"ja"\t"yes"\n'], {}, "line 1: a cell is quoted"),
        ("a.tsv", ['de\ten\n"ja\ndoch"\tyes\n'], {}, "line 2: a cell is quoted"),
        ("a.tsv", ['de\ten\nja\t"yes\nsir"\n'], {}, "line 2: a cell is quoted"),
        ("a.tsv", ['de\ten\n"Ja, doch"\tyes\n'], {}, "line 2: a cell is quoted"),
        ("a.txt", ["Ein Satz.\n"], {}, "give a file for each"),
        ("a.xlsx", [b"PK\x03\x04\0"], {}, "save a workbook as CSV"),
        ("a.jsonl", ['{"src": "a", "tgt": "b"}'], {}, "no record with both 'de' and 'en'; it has 'src', 'tgt'"),
        ("a.jsonl", ['{"de": "a", "en": "b"}\n{"de": '], {}, "line 2, column 8: not JSON"),
        ("a.json", ['[{"de": "a", "en": "b"}]'], {}, "an array of records"),
        ("a.jsonl", ['{"de": "\\ud83d", "en": "b"}'], {}, r"line 1: \\ud83d is no character"),
        ("a.tmx", [tmx(PAIRS, ("fr-FR", "en"))], {}, "no unit with both 'de' and 'en'; it has 'fr-FR', 'en'"),
        ("a.csv", ["en,de\nYes,Ja\nde,en\nNein,No\n"], {}, "line 3: the header again, in another order"),
        ("a.csv", ["de,en,Text\n1,A,a\n2,B,b\n3,C,c\n"], {}, "Column 1 of .* holds only numbers"),
        ("a.tmx", [tmx(PAIRS)[:-9]], {}, "line 1, column .*not well-formed"),
        ("a.tmx", [tmx(PAIRS).encode("utf-16")], {}, "data.encoding"),
        ("a.xml", ["<html><p>Text</p></html>"], {}, "has no <seg>"),
        ("a.xml", [DE.replace("&amp;amp;", "&"), EN], {}, "line 7.*\n.*data.format=sgml"),
        ("a.sgm", [EN, DE], {}, "no text in de; it names its languages 'en'"),
        ("a.sgm", [DE], {}, "no text in en.*\nGive each language its own file"),
        ("a.sgm", [DE, sets(PAIRS[:3])[1]], {}, "0-a.sgm has 5 and .*1-a.sgm has 3"),
        ("a.sgm", [DE, EN.replace('id="2"', 'id="3"')], {}, "line 4, has segment '2' of 'a' where .* '3' of 'a'"),
        ("a.sgm", [DE.replace("NA</seg>", "NA"), EN], {}, "line 5: <seg> and </seg> do not pair up"),
        ("a.sgm", [DE, EN[: EN.index("007")]], {}, "line 6: <seg> and </seg> do not pair up"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_a_doubtful_file_is_refused_with_the_cause(read, name, contents, options, message):
    with pytest.raises(UserError, match=message) as error:
        read(name, *contents, **options)
    assert str(error.value).count("\n") <= 1
