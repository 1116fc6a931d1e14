"""What a report is made of, apart from how the terminal, Markdown, LaTeX and the page draw it. All text is plain."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Cell:
    text: str
    bold: bool = False
    marks: str = ""  # raised, after the text
    aside: str = ""  # smaller, after the marks
    detail: str = ""  # the page shows it under the pointer


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    note: str = ""
    legend: str = ""  # many tables share one, so it can be given once
    numeric: bool = True  # in all columns but the first

    @property
    def aside_widths(self) -> list[int]:
        """In characters, by column. Given one width, asides leave the digits before them in line."""
        return [max(len(cell.aside) for cell in column) for column in zip(*self.rows, strict=True)]


@dataclass(frozen=True)
class Series:
    label: str
    points: list[tuple[float, float, float, float]]  # x, y, and the ends of y's interval
    joined: bool = True
    level: bool = False  # it does not depend on x, so its one y is drawn right across
    others: list[tuple[float, float]] = field(default_factory=list)  # drawn faintly


@dataclass(frozen=True)
class Curves:
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    ticks: dict[float, str] = field(default_factory=dict)
    logarithmic: bool = False
    bands: bool = False  # intervals as bands, not as bars


@dataclass(frozen=True)
class Heatmap:
    title: str
    x_label: str
    y_label: str
    columns: list[str]
    rows: dict[str, list[float]]


@dataclass(frozen=True)
class Plot:
    title: str
    panels: Sequence[Curves | Heatmap]
    caption: str


Marked = list[tuple[str, bool]]  # a sentence in pieces, and whether each is one that changed


@dataclass(frozen=True)
class Example:
    title: str
    lines: dict[str, Marked]


@dataclass(frozen=True)
class Points:
    lines: list[str]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: "list[Block]"
    folded: bool = False


@dataclass(frozen=True)
class Heading:
    name: str
    kind: str
    command: str
    warning: str = ""


Block = str | Points | Table | Plot | Example | Section


def leaves(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from leaves(block.blocks) if isinstance(block, Section) else [block]


def text_table(title: str, header: list[str], rows: Iterable[Iterable[str]], numeric: bool = False) -> Table:
    return Table(title, header, [[Cell(text) for text in row] for row in rows], numeric=numeric)


def percent(rate: float) -> str:
    return f"{100 * rate:g}%"
