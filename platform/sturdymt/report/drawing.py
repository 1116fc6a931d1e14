"""Plots as matplotlib draws them: whole for files, and panel by panel for a page that must fit a phone."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from sturdymt.report.blocks import Curves, Heatmap, Plot, Series

WIDTH, HEIGHT, LINE = 3.7, 2.8, 0.19  # inches: of a panel, and of a line of text
INK, RULE = "#1f2328", "#d8dde3"  # the page swaps these two for its theme's
# Told apart with any colour vision, and visible on white and on black. Each has a marker of its own for print.
COLOURS = ("#7d8590", "#c98a00", "#2f7fd1", "#00a07a", "#e0601a", "#c569a5", "#4db4e6", "#8f6bd9")
MARKERS = "osD^vPX*"
METHODS = ("baseline", "continued", "ft", "taft", "cd", "dcd")  # these keep their colours in every plot
_STYLE = {
    "font.size": 8.5,
    "text.parse_math": False,  # a user's $ is a dollar
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "grid.color", "xtick.color", "ytick.color"), RULE),
}


def save(plot: Plot, stem: Path) -> None:
    with _styled(stem.name):
        figure = _figure(plot, plot.panels, plot.title)
        figure.savefig(f"{stem}.svg", metadata={"Date": None})
        figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})


def inline(plot: Plot, name: str) -> Iterator[str]:
    """Each panel as an SVG element. `name` keeps its ids apart from other plots'."""
    for number, panel in enumerate(plot.panels):
        with _styled(f"{name}-{number}"), io.StringIO() as file:
            _figure(plot, [panel], "").savefig(file, format="svg", transparent=True)
            svg = file.getvalue()
        svg = re.sub(r"<metadata>.*?</metadata>|<style.*?</style>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
        yield re.sub(r"<[^>]*>", lambda tag: _themed(tag[0]), svg)


def _themed(tag: str) -> str:
    tag = re.sub(r' xmlns(:\w+)?="[^"]*"|(?<=<g) id="[^"]*"|font-family: [^;"]*;?', "", " ".join(tag.split()))
    return tag.replace(INK, "currentColor").replace(RULE, "var(--rule)")


@contextmanager
def _styled(salt: str) -> Iterator[None]:
    """Whatever the user's matplotlibrc says, and with the same ids every time."""
    with style.context(["default", _STYLE | {"svg.hashsalt": salt}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _figure(plot: Plot, panels: Sequence[Curves | Heatmap], title: str) -> Figure:
    """Laid out by arithmetic, since matplotlib's own layouts draw everything twice."""
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    down, width, first = math.ceil(len(panels) / across), across * WIDTH, panels[0]
    room = int(13 * width)  # characters in a line
    labels = [textwrap.fill(s.label, room - 8) for s in first.series] if isinstance(first, Curves) else []
    columns = _legend_columns(labels, room)
    slant = 0.45 if isinstance(first, Curves) and _crowded(first) else 0
    heading = textwrap.fill(title, room - 8)
    above = LINE * (heading.count("\n") + 1.6) if title else 0
    below = LINE * (math.ceil(len(labels) / columns) + sum(label.count("\n") for label in labels) + 0.4)
    height = above + down * (HEIGHT + slant) + below
    figure, handles = Figure((width, height)), []
    for place, panel in enumerate(panels):
        left, bottom = place % across * WIDTH, below + (down - 1 - place // across) * (HEIGHT + slant) + slant
        box = (left + 0.6) / width, (bottom + 0.48) / height, (WIDTH - 0.75) / width, (HEIGHT - 0.78) / height
        axes = figure.add_axes(box, xlabel=panel.x_label, ylabel=panel.y_label)
        axes.set_title(panel.title, loc="left", y=1)
        if isinstance(panel, Heatmap):
            _heatmap(axes, panel)
        else:
            handles = _curves(axes, panel)
            if panel.bands:  # panels of one quantity share a scale
                axes.set_ylim(_range([s for each in plot.panels if isinstance(each, Curves) for s in each.series]))
    if title:
        figure.text(0.5, 1 - 0.08 / height, heading, ha="center", va="top", size=10, weight="bold")
    if labels:
        figure.legend(handles, labels, loc="lower center", ncols=columns, frameon=False, columnspacing=1.2)
    return figure


def _legend_columns(labels: list[str], room: int) -> int:
    for rows in range(1, len(labels)):
        columns = np.array_split(labels, math.ceil(len(labels) / rows))
        if sum(max(map(len, column)) + 6 for column in columns) <= room:
            return len(columns)
    return 1


def _curves(axes: Axes, panel: Curves) -> list[Artist]:
    handles: list[Artist] = []
    spare = (look for look in count() if look >= len(METHODS) or METHODS[look] not in {s.label for s in panel.series})
    swept = [series for series in panel.series if not series.level]
    for series in panel.series:
        look = METHODS.index(series.label) if series.label in METHODS else next(spare)
        colour, marker = COLOURS[look % len(COLOURS)], MARKERS[(look + look // len(MARKERS)) % len(MARKERS)]
        x, y, low, high = np.array(series.points).T
        if series.level:
            handles.append(axes.axhline(y[0], color=colour, linestyle=(0, (4, 2 + look)), linewidth=1.2))
            continue
        # On a grid, the series stand slightly apart, so that their bars do not hide each other.
        shift = 0 if panel.bands or not panel.ticks else 0.3 * (swept.index(series) - (len(swept) - 1) / 2) / len(swept)
        if panel.bands:
            axes.fill_between(x, low, high, color=colour, alpha=0.13, linewidth=0)
        else:
            axes.vlines(x + shift, low, high, color=colour, alpha=0.55 if panel.ticks else 0.2, linewidth=1)
        if series.others:
            other_x, other_y = np.array(series.others).T
            axes.plot(other_x + shift, other_y, ".", color=colour, alpha=0.4, markersize=4)
        line = "-" if series.joined else "none"
        (drawn,) = axes.plot(x + shift, y, color=colour, marker=marker, markersize=3.6, linewidth=1.4, linestyle=line)
        if panel.bands and series.label == METHODS[0]:  # `continued` usually covers it exactly
            drawn.set(linestyle=(0, (2, 2)), zorder=3, markersize=2.6)
        handles.append(drawn)
    if panel.logarithmic:
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        if high < 30 * low:  # there may be no power of ten to label
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    if panel.ticks:
        labels = [text if len(text) <= 16 else f"{text[:7]}…{text[-8:]}" for text in panel.ticks.values()]
        turn = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if _crowded(panel) else {}
        axes.set_xticks(list(panel.ticks), labels, minor=False, **turn)
        if not panel.bands:
            axes.set_xlim(-0.4, len(panel.ticks) - 0.6)
    axes.grid(axis="y", linewidth=0.6)
    return handles


def _heatmap(axes: Axes, panel: Heatmap) -> None:
    values = np.array(list(panel.rows.values()))
    behind = values - values.max(axis=0)
    shades = LinearSegmentedColormap.from_list("", ["#f2f7fc", "#6aa9e4"])
    axes.pcolormesh(behind, cmap=shades, vmin=min(behind.min(), -2), vmax=0)
    for (row, column), value in np.ndenumerate(values):
        axes.text(column + 0.5, row + 0.5, f"{value:.1f}", ha="center", va="center", color="#101010")
    axes.set_xticks(np.arange(len(panel.columns)) + 0.5, panel.columns)
    axes.set_yticks(np.arange(len(panel.rows)) + 0.5, list(panel.rows))
    axes.invert_yaxis()


def _crowded(panel: Curves) -> bool:
    return not panel.bands and len(panel.ticks) * max(map(len, panel.ticks.values()), default=0) > 40


def _range(series: list[Series]) -> tuple[float, float]:
    ends = [end for each in series for point in each.points for end in point[2:]]
    pad = max(0.05 * (max(ends) - min(ends)), 0.1)
    return min(ends) - pad, max(ends) + pad
