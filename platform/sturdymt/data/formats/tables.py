"""TSV and CSV, as programs and spreadsheets write them."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from sturdymt.data.formats.header import HEAD_LINES, Shape, find_shape, for_csv
from sturdymt.data.formats.layout import Layout, Pair
from sturdymt.data.formats.limits import MAX_RECORD, record_lines, too_long
from sturdymt_models.errors import UserError
from sturdymt_models.text import chunks

Rows = Iterator[tuple[int, list[str]]]  # each with the number of its first line

# Only a spreadsheet's quoting doubles the quotes inside a quoted cell.
_QUOTED_QUOTE = re.compile(r'"[^"]*+(?:""[^"]*+)++"')


def read_table(path: Path, layout: Layout, quoted: bool) -> Iterator[Pair]:
    """With `quoted`, CSV. Without, TABs part the cells and a quote is text."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD + 1))  # the limit on a row is ours to report
    lines = record_lines(path, layout.encoding)
    head = next(chunks(lines, HEAD_LINES, MAX_RECORD), [])
    if len(head) == 1 and "\r" in head[0].strip():
        raise UserError(f"{path} ends its lines with CR alone. Save it with LF or CRLF, as CSV UTF-8 does.")
    shape = find_shape(path, layout, head, quoted)
    body = enumerate(chain(head[shape.skipped :], lines), start=shape.skipped + 1)
    rows = _csv_rows(path, body, shape.delimiter) if quoted else ((n, line.split("\t")) for n, line in body)
    if not quoted and layout.format is None:
        rows = _refusing_quoting(path, rows, shape)
    width, needed = len(shape.header or ()), max(shape.places) + 1
    for number, row in rows:
        if not any(map(str.strip, row)) or row == shape.header:  # joined files repeat their header
            continue
        if shape.header and row[0] in shape.header and sorted(row) == sorted(shape.header):
            raise UserError(f"{path}, line {number}: the header again, in another order. Give each part as a file.")
        if not width and len(row) >= needed:
            width = len(row)
        if len(row) > width > 0 and any(map(str.strip, row[width:])):
            fix = f"Quote each cell that holds {shape.delimiter!r}" if quoted else "Remove the TABs inside its text"
            raise UserError(f"{path}, line {number}: {len(row)} cells, in a table of {width} columns. {fix}.")
        yield tuple(row[place] if place < len(row) else "" for place in shape.places)


def _refusing_quoting(path: Path, rows: Rows, shape: Shape) -> Rows:
    """A spreadsheet quotes each cell of a TSV that holds a quote, a line break or, in Excel, a comma.

    Only the user knows for sure whether such quotes are text.
    """

    def refusal(number: int) -> UserError:
        return UserError(
            f"{path}, line {number}: a cell is quoted as a spreadsheet does it. "
            "Set data.format=csv to undo such quoting, or data.format=tsv to keep all quotes as text."
        )

    if any(cell.startswith('"') for cell in shape.header or ()):
        raise refusal(shape.skipped)
    width = len(shape.header) if shape.header else max(shape.places) + 1
    opened = quoted_comma = 0  # lines
    bare_comma = False
    for number, row in rows:
        opens = number if row[-1].startswith('"') and row[-1].count('"') % 2 else 0
        if (opened or opens) and len(row) < width:
            raise refusal(opened or opens)
        opened = opens
        for cell in row:
            quoted = cell.startswith('"') and cell.endswith('"')
            if quoted and _QUOTED_QUOTE.fullmatch(cell):
                raise refusal(number)
            if not bare_comma and "," in cell:
                bare_comma, quoted_comma = not quoted, quoted_comma or number
        yield number, row
    if quoted_comma and not bare_comma:
        raise refusal(quoted_comma)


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
