"""tables.md."""

import re
from collections.abc import Iterator

from sturdymt.report.blocks import Cell, Heading, Section, Table, leaves


def markdown(heading: Heading, sections: list[Section]) -> Iterator[str]:
    yield from (f"# {_text(heading.name)}", "", *(f"    {line}" for line in heading.command.splitlines()))
    for section in sections:
        if tables := [block for block in leaves(section.blocks) if isinstance(block, Table)]:
            yield from ("", f"## {_text(section.title)}")
            for legend in dict.fromkeys(table.legend for table in tables if table.legend):
                yield from ("", _text(legend))
            for table in tables:
                yield from _table(table)


def _table(table: Table) -> Iterator[str]:
    rule = ["---", *["---:" if table.numeric else "---"] * (len(table.header) - 1)]
    yield from ("", f"### {_text(table.title)}", "")
    for row in (map(_text, table.header), rule, *(map(_cell, row) for row in table.rows)):
        yield f"| {' | '.join(row)} |"
    if table.note:
        yield from ("", _text(table.note))


def _cell(cell: Cell) -> str:
    text = f"**{_text(cell.text)}**" if cell.bold else _text(cell.text)
    return f"{text}{cell.marks} {_text(cell.aside)}".strip()


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", " ".join(text.split()))
