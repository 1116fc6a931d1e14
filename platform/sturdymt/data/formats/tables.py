"""TSV and CSV, as programs and spreadsheets write them."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from sturdymt.data.formats.header import HEAD_LINES, Shape, find_shape, for_csv
from sturdymt.data.formats.layout import Layout, Pair
from sturdymt.data.formats.limits import MAX_RECORD, record_lines, too_long
from sturdymt_models.errors import UserError

Rows = Iterator[tuple[int, list[str]]]  # each with the number of its first line

# Only a spreadsheet's quoting doubles the quotes inside a quoted cell.
_QUOTED_QUOTE = re.compile(r'"[^"]*+(?:""[^"]*+)++"')


def read_table(path: Path, layout: Layout, quoted: bool) -> Iterator[Pair]:
    """With `quoted`, CSV. Without, TABs part the cells and a quote is text."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD + HEAD_LINES))
    lines = record_lines(path, layout.encoding)
    head = list(islice(lines, HEAD_LINES))
    if len(head) == 1 and "\r" in head[0].strip():
        raise UserError(f"{path} ends its lines with CR alone. Save it with LF or CRLF, as CSV UTF-8 does.")
    shape = find_shape(path, layout, head, quoted)
    body = enumerate(chain(head[shape.skipped :], lines), start=shape.skipped + 1)
    rows = _csv_rows(path, body, shape.delimiter) if quoted else _tsv_rows(path, body, shape, layout.format is None)
    width, needed = len(shape.header or ()), max(shape.places) + 1
    for number, row in rows:
        if not any(map(str.strip, row)) or row == shape.header:  # joined files repeat their header
            continue
        if not width and len(row) >= needed:
            width = len(row)
        if len(row) > width > 0 and any(map(str.strip, row[width:])):
            fix = f"Quote each cell that holds {shape.delimiter!r}" if quoted else "Remove the TABs inside its text"
            raise UserError(f"{path}, line {number}: {len(row)} cells, in a table of {width} columns. {fix}.")
        yield tuple(row[place] if place < len(row) else "" for place in shape.places)


def _tsv_rows(path: Path, lines: Iterable[tuple[int, str]], shape: Shape, doubt: bool) -> Rows:
    """Spreadsheets quote some cells in TSV too. Only the user knows whether such quotes are text."""
    quoted_header = any(cell.startswith('"') for cell in shape.header or ())
    width = len(shape.header) if shape.header else max(shape.places) + 1
    for number, line in lines:
        row = line.split("\t")
        if doubt and '"' in line:
            broken_off = row[-1].startswith('"') and row[-1].count('"') % 2 and len(row) < width
            if quoted_header or broken_off or any(map(_QUOTED_QUOTE.fullmatch, row)):
                raise UserError(
                    f"{path}, line {number}: a cell is quoted as a spreadsheet does it. "
                    "Set data.format=csv to undo such quoting, or data.format=tsv to keep all quotes as text."
                )
        yield number, row


def _csv_rows(path: Path, lines: Iterable[tuple[int, str]], delimiter: str) -> Rows:
    first = held = 0

    def fed() -> Iterator[str]:
        nonlocal first, held
        for number, line in lines:
            first, held = first or number, held + len(line) + 1
            if held > MAX_RECORD + 1:
                raise too_long(path, first, "A quote in this row is probably not closed.")
            yield for_csv(line)

    try:
        for row in csv.reader(fed(), delimiter=delimiter, skipinitialspace=True, strict=True):
            yield first, row
            first = held = 0
    except csv.Error:
        raise UserError(
            f"{path}, line {first}: a quote is not closed, or text follows it. "
            'Put the whole cell in quotes, and write each quote inside it as "".'
        ) from None
