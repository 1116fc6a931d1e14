"""index.html, and the plots as files beside it."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from sturdymt.report import drawing
from sturdymt.report.blocks import Heading, Plot, Section, Table, leaves

WITHHELD = "This copy leaves out the corpus's sentences. They are in index.html, in the workspace that made it."


def write_pages(folder: Path, heading: Heading, sections: list[Section], quoting: Collection[str]) -> None:
    """without-text.html lacks the `quoting` sections, so it can go where the corpus must not."""
    files: dict[str, str] = {}  # by the plot's title
    panels = {}
    for plot in (block for block in leaves(sections) if isinstance(block, Plot)):
        name = _slug(plot.title)
        files[plot.title] = name = f"{name}-{len(files) + 1}" if name in files.values() else name
        (folder / "plots").mkdir(exist_ok=True)
        drawing.save(plot, folder / "plots" / name)
        panels[plot.title] = list(drawing.inline(plot, name))
    loader = PackageLoader(__package__, "templates")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"slug": _slug, "kind": lambda block: type(block).__name__}
    facts = {"heading": heading, "files": files, "panels": panels, "explained": _explained(sections)}
    private = [replace(section, blocks=[WITHHELD]) if section.title in quoting else section for section in sections]
    for name, shown in (("index.html", sections), ("without-text.html", private)):
        page = environment.get_template("page.html").render(facts, sections=shown)
        (folder / name).write_text(page, encoding="utf-8", newline="\n")


def _explained(sections: list[Section]) -> set[str]:
    """The tables that show their legend: each section's first that has one."""
    tables = ([b.title for b in leaves([section]) if isinstance(b, Table) and b.legend] for section in sections)
    return {titles[0] for titles in tables if titles}


def _slug(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:120]
