"""Reads error lists: a user's own, or the published one for a language."""

import re
from collections.abc import Callable
from pathlib import Path

from sturdymt.data.error_tables import read_table
from sturdymt.data.reader import read_lines
from sturdymt_models.errors import UserError
from sturdymt_models.noise.lexicon import Lexicon

_FORMS = "Write each line as `word variant variant ...`, or start a CSV or TSV file with the header `word,error`."
# Read as plain lines, each of these would give wrong errors and no complaint.
_ON_ANY_LINE = {
    "a comma or semicolon": re.compile(r"\S[,;]|[,;]\S"),
    "an arrow": re.compile(r"->|=>|→"),
    "several words before a TAB": re.compile(r"^\s*\S+ +\S[^\t]*\t+\S"),
}
# The published lists have these here and there, as errors that people made.
_ON_MOST_LINES = {
    "a sign after the word": re.compile(r"^\s*\S+([:=|]|\s+[^\w\s]+\s)"),
    "a column of numbers": re.compile(r"(^|\s)[0-9][0-9.%]*(\s|$)"),
    "quotes round the word": re.compile(r'^\s*"'),
}


def read_lexicon(
    path: str | Path, encoding: str = "utf-8", skipped: Callable[[list[int]], object] = lambda rows: None
) -> Lexicon:
    """`skipped` hears the line numbers of a table's rows that cannot be used, if there are any."""
    lines = list(read_lines(path, encoding))
    try:
        if any("\r" in line.strip() for line in lines):
            raise UserError("Its lines end in CR alone. Save it with LF or CRLF.")
        if table := read_table(lines):
            lexicon = Lexicon(table.pairs)
            if table.skipped:
                skipped(table.skipped)
        else:
            _check_plain(lines)
            lexicon = Lexicon.parse(lines)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    if not lexicon:
        raise UserError(f"The error list {path} holds no errors. {_FORMS}")
    return lexicon


def published_lexicon(lang: str) -> Lexicon:
    # Only the list kinds pay for loading the downloader.
    from sturdymt.data.downloads import error_list

    return read_lexicon(error_list(lang))


def _check_plain(lines: list[str]) -> None:
    half = sum(1 for line in lines if line.strip()) // 2
    for signs, allowed in ((_ON_ANY_LINE, 0), (_ON_MOST_LINES, half)):
        for what, pattern in signs.items():
            numbers = [number for number, line in enumerate(lines, start=1) if pattern.search(line)]
            if len(numbers) > allowed:
                shown = lines[numbers[0] - 1][:40]
                raise UserError(f"Line {numbers[0]} has {what} ({shown!r}), and no header names the columns. {_FORMS}")
