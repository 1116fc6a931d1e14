"""How a table is laid out: its delimiter, its header, and the columns of the two languages."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

from sturdymt.data.formats.languages import closeness, fold, is_filler
from sturdymt.data.formats.layout import Layout
from sturdymt_models.errors import UserError

HEAD_LINES = 50  # the header must be among these
MAX_COLUMNS = 1000
DELIMITERS = "\t,;|"


@dataclass(frozen=True)
class Shape:
    delimiter: str
    places: list[int]
    header: list[str] | None
    skipped: int  # lines, up to the header's last


def for_csv(line: str) -> str:
    # csv would end the row at a CR. To a model it is a space anyway.
    return line.replace("\r", " ") + "\n"


def find_shape(path: Path, layout: Layout, head: list[str], quoted: bool) -> Shape:
    stated = re.fullmatch(r'"?sep=([^"\s]|\t)"?\W*', head[0], re.IGNORECASE) if head else None
    delimiters = "\t" if not quoted else stated[1] if stated else DELIMITERS
    start = int(stated is not None)
    tables = {delimiter: _first_rows(head, start, delimiter, quoted) for delimiter in delimiters}
    numbers = [layout.columns.get(lang, "") for lang in layout.languages]
    if any(map(str.isdecimal, numbers)):
        return _by_number(path, layout, numbers, tables, start)
    ranked = sorted(tables, key=lambda delimiter: -_regularity(tables[delimiter], 2))
    for delimiter in ranked:
        if shape := _by_name(path, layout, delimiter, tables[delimiter]):
            return shape
    likeliest = tables[ranked[0]]
    if not _regularity(likeliest, 2):
        raise _no_columns(path, quoted)
    orders = " or ".join(f"data.columns={a},{b}" for a, b in permutations(layout.languages))
    header = max(likeliest.values(), key=lambda row: min(2, sum(map(bool, row))))  # the first that is no title
    raise layout.not_found(path, "header", header, f"; if there is no header, give the order: {orders}")


def _by_name(path: Path, layout: Layout, delimiter: str, rows: dict[int, list[str]]) -> Shape | None:
    """Of several headers in a row, the last: one above it is a title that names the languages too."""
    shape = None
    for end, row in rows.items():
        places = [place for place in layout.find(path, row) if place is not None]
        if len(places) == 2:
            shape = Shape(delimiter, places, row, end)
        elif shape and any(map(str.strip, row)):
            break
    for lang, place in zip(layout.languages, shape.places if shape else (), strict=False):
        below = [
            row[place] for end, row in rows.items() if shape and end > shape.skipped and any(row[place : place + 1])
        ]
        if len(below) > 2 and lang not in layout.columns and all(map(str.isdecimal, below)):  # `No` is not Norwegian
            raise UserError(
                f"Column {place + 1} of {path} holds only numbers. Name {lang}'s with data.columns.{lang}=NAME."
            )
    return shape


def _by_number(
    path: Path, layout: Layout, numbers: list[str], tables: dict[str, dict[int, list[str]]], start: int
) -> Shape:
    places = [int(number) - 1 for number in numbers if re.fullmatch(r"[1-9]\d{0,3}", number)]
    if len({*places}) != 2:
        raise UserError("Give data.columns two different numbers, counted from 1, or two names.")
    scores = {delimiter: _regularity(rows, max(places) + 1) for delimiter, rows in tables.items()}
    best, *tied = (delimiter for delimiter, score in scores.items() if score == max(scores.values()))
    # A delimiter in a few rows only is punctuation.
    if 2 * scores[best] < sum(map(any, tables[best].values())) or not scores[best]:
        raise _no_columns(path, len(tables) > 1, max(places) + 1)
    if tied and best != "\t":  # a TAB is never punctuation
        raise UserError(f"{best!r} and {tied[0]!r} could both part the cells of {path}. Add a header, or a line sep=;")
    for end, row in tables[best].items():
        if max(places) < len(row) and all(cells := [fold(row[place]) for place in places]):
            if all(map(closeness, cells, reversed(layout.languages))):
                raise UserError(f"The header of {path} has the languages the other way round. Check data.columns.")
            if all(closeness(c, lang) or is_filler(c) for c, lang in zip(cells, layout.languages, strict=True)):
                return Shape(best, places, row, end)
            break
    return Shape(best, places, None, start)


def _first_rows(head: list[str], start: int, delimiter: str, quoted: bool) -> dict[int, list[str]]:
    """By the number of their last line. Lenient, since the delimiter may be the wrong one."""
    if not quoted:
        return {number: line.split("\t", MAX_COLUMNS) for number, line in enumerate(head[start:], start=start + 1)}
    reader, rows = csv.reader(map(for_csv, head[start:]), delimiter=delimiter, skipinitialspace=True), {}
    with suppress(csv.Error):
        for row in reader:
            rows[start + reader.line_num] = row[: MAX_COLUMNS + 1]
    return rows


def _regularity(rows: dict[int, list[str]], needed: int) -> int:
    """The most rows that agree on a width that is enough."""
    return max(Counter(len(row) for row in rows.values() if len(row) >= needed).values(), default=0)


def _no_columns(path: Path, quoted: bool, needed: int = 2) -> UserError:
    return UserError(
        f"{path} has no {needed} columns with {'commas, semicolons or TABs' if quoted else 'TABs'} between them. "
        "Check data.format and data.columns. If it holds one language, give a file for each, as data.train.LANG=FILE."
    )
