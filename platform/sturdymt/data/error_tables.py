"""An error list as a spreadsheet saves it. Only a header can say which column holds the right spelling."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from sturdymt_models.errors import UserError
from sturdymt_models.noise.spelling import detach

_WORD = re.compile(r"(correct(ed)?|right|clean)( word| spelling| form)?|words?|head ?word|correction|normali[sz]ed")
_ERROR = re.compile(
    r"(?:wrong|incorrect|noisy|misspel(?:led|t))(?: word| spelling| form)?"
    r"|(?:error|variant|misspelling|typo|mistake)(?P<plural>s?)"
)
_DELIMITERS = "\t;,| "
_TITLE_LINES = 20


class Table(NamedTuple):
    pairs: list[tuple[str, str]]
    skipped: list[int]  # the lines of rows that lack a bare word, or an error without spaces


class _Header(NamedTuple):
    word: int
    errors: dict[int, bool]  # for each column, whether spaces part several errors in one cell
    names: list[str]


def read_table(lines: list[str]) -> Table | None:
    """None if there is no header. What stands above the header, and columns with other names, are ignored."""
    for above, line in enumerate(lines[:_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            # Spaces also part the words of a title, and those of a plain list.
            titled = delimiter == " " and any(map(str.strip, lines[:above]))
            cells = line.split(delimiter) if delimiter != " " else line.split()
            if not titled and (header := _header(_names(cells), only_known=delimiter == " ")):
                return _read_rows(_rows(lines, above + 1, delimiter), header)
    # As plain lines, a TSV file whose errors come first would be read backwards.
    names = _names(lines[0].split("\t")) if lines else []
    if len(names) > 1 and (_ERROR.fullmatch(names[0]) or any(map(_WORD.fullmatch, names[1:]))):
        raise UserError(f"Line 1 looks like a header ({lines[0][:40]!r}). Name the columns word and error.")
    return None


def _names(cells: list[str]) -> list[str]:
    """`"Error_2"` is `error`."""
    names = [" ".join(re.findall(r"[^\W\d_]+", cell.lower())) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _header(names: list[str], only_known: bool) -> _Header | None:
    words = [column for column, name in enumerate(names) if _WORD.fullmatch(name)]
    errors = {column: bool(match["plural"]) for column, name in enumerate(names) if (match := _ERROR.fullmatch(name))}
    if not words or not errors or (only_known and len(words) + len(errors) < len(names)):
        return None
    if len(words) > 1:
        first, second = (names[column] for column in words[:2])
        raise UserError(f"Both {first!r} and {second!r} could be the right spelling. Name the columns word and error.")
    return _Header(words[0], errors, names)


def _rows(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line number, and its cells."""
    if delimiter == " ":
        yield from enumerate((line.split() for line in lines[start:]), start + 1)
        return
    reader = csv.reader(
        (f"{line.rstrip()}\n" for line in lines[start:]), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    number = start + 1
    try:
        for row in reader:
            yield number, [cell.strip() for cell in row]
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"The row on line {number} cannot be read ({error}). Check its quotes.") from None


def _read_rows(rows: Iterator[tuple[int, list[str]]], header: _Header) -> Table:
    table, width = Table([], []), len(header.names)
    for number, row in rows:
        if not any(row) or _names(row) == header.names:
            continue
        cells = row + [""] * (width - len(row))
        if any(cells[width:]) and width - 1 not in header.errors:
            raise UserError(f"Line {number} has more cells than the header. Name each column, or quote the cell.")
        # Further errors can follow in columns without a name.
        columns = header.errors | dict.fromkeys(range(width, len(cells)), False)
        word = cells[header.word]
        errors = [error for column, spaced in columns.items() for error in _errors(cells[column], spaced)]
        usable = [(word, error) for error in errors if _is_bare(word) and len(error.split()) == 1]
        table.pairs.extend(usable)
        if not usable or len(usable) < len(errors):
            table.skipped.append(number)
    return table


def _is_bare(word: str) -> bool:
    """Noise looks up one word at a time, without its punctuation, and would never find anything else."""
    return len(word.split()) == 1 and detach(word, protect=False) == ("", word, "")


def _errors(cell: str, spaced: bool) -> list[str]:
    items = re.split(r"[,;|\n]", cell)
    return cell.split() if spaced and len(items) == 1 else [item.strip() for item in items if item.strip()]
