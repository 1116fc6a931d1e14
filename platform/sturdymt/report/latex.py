"""tables.tex, which compiles by itself and can be read into a paper with \\input. It needs booktabs and graphicx."""

import unicodedata
from collections.abc import Iterator
from functools import partial

from sturdymt.report.blocks import Cell, Section, Table, leaves

MOST_ROWS = 32  # a float cannot break across pages
MOST_FLOATS = 12  # that wait for a page. LaTeX has room for few more.
WRAPPED = 32  # characters, from which a model's name wraps

_OPENING = r"""% Compile this file as it is, or \input it into a document that loads booktabs and graphicx.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\sturdybegin{}\def\sturdyend{}
\else
  \def\sturdybegin{\documentclass{article}\usepackage[margin=15mm]{geometry}\usepackage{booktabs,graphicx}%
    \begin{document}}
  \def\sturdyend{\null\end{document}}
\fi
\sturdybegin"""
_COMMANDS = zip(
    "\\~^`ßæœøł",
    ("textbackslash", "textasciitilde", "textasciicircum", "textasciigrave", "ss", "ae", "oe", "o", "l"),
    strict=True,
)
_SYMBOLS = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"\\{command}{{}}" for character, command in _COMMANDS}
    | {"<": "$<$", ">": "$>$", "|": "$|$", '"': r"\texttt{\char34}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"†": r"$\dagger$", "‡": r"$\ddagger$"}
    | {"±": r"$\pm$", "≤": r"$\leq$", "–": r"\textendash{}", "α": r"$\alpha$", "β": r"$\beta$"}
)
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def latex(sections: list[Section]) -> Iterator[str]:
    yield _OPENING
    tables = [block for block in leaves(sections) if isinstance(block, Table) and block.numeric]
    parts = [(table, start) for table in tables for start in range(0, len(table.rows), MOST_ROWS)]
    for number, (table, start) in enumerate(parts, start=1):
        yield from _table(table, start)
        if number % MOST_FLOATS == 0:
            yield r"\clearpage"
    yield r"\sturdyend"


def _table(table: Table, start: int) -> Iterator[str]:
    rows = table.rows[start : start + MOST_ROWS]
    first = r"p{0.3\linewidth}" if any(len(row[0].text) > WRAPPED for row in rows) else "l"
    caption = f"{table.title}{f', from row {start + 1}' if start else ''}. {table.note} {table.legend}"
    yield from ("", r"\begin{table}[htbp]", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}")
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield rf"\begin{{tabular}}{{{first}{'r' * (len(table.header) - 1)}}}"
    widths = table.aside_widths[1:]
    yield from (
        r"\toprule",
        " & ".join([_text(table.header[0]), *map(_heading, table.header[1:])]) + r" \\",
        r"\midrule",
    )
    for name, *cells in rows:
        yield " & ".join([_text(name.text), *map(partial(_cell, bool(table.legend)), cells, widths)]) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}}", rf"\caption{{{_text(caption)}}}", r"\end{table}")


def _heading(text: str) -> str:
    """A long one takes two lines, so that it does not widen its column."""
    top, space, bottom = text.rpartition(" ")
    lines = rf"\shortstack{{{_text(top)}\\{_text(bottom)}}}" if space and len(text) > 14 else _text(text)
    return rf"\multicolumn{{1}}{{c}}{{{lines}}}"


def _cell(marked: bool, cell: Cell, aside_width: int) -> str:
    text, aside = (_text(part).replace("-", "$-$") for part in (cell.text, cell.aside))
    text = rf"\textbf{{{text}}}" if cell.bold else text
    # Marks and asides hang in boxes of one width, which keeps the digits of a column in line.
    if marked:
        text += rf"\makebox[0.8em][l]{{\textsuperscript{{{_text(cell.marks)}}}}}"
    return text + (rf"\,\makebox[{0.5 * aside_width:g}em][l]{{\scriptsize {aside}}}" if aside_width else "")


def _text(text: str) -> str:
    """In ASCII, since pdfLaTeX stops at a character that its fonts lack."""
    composed = unicodedata.normalize("NFC", " ".join(text.split()))
    return "-{}-".join("".join(map(_character, part)) for part in composed.split("--"))


def _character(character: str) -> str:
    if character in _SYMBOLS or (character.isascii() and character.isprintable()):
        return _SYMBOLS.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    if parts[0].isascii() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"
