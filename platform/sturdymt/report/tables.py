"""The tables of a report, apart from how they are drawn."""

from collections.abc import Iterator
from dataclasses import dataclass

from sturdymt.data.conditions import CLEAN, Condition
from sturdymt.report.results import Result

METRICS = {"bleu": "BLEU", "chrf": "chrF"}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def score_tables(results: list[Result], split: str, metric: str) -> Iterator[Table]:
    """One for each corpus, direction and kind of noise: a row for each model, a column for each rate."""
    groups: dict[str, list[Result]] = {}
    for result in results:
        config = result.trial.config
        label = " (synthetic)" if config.data.source == "demo" else ""
        if result.scores:
            groups.setdefault(f"{config.data.name}{label} {config.direction}", []).append(result)
    for corpus, group in groups.items():
        conditions = [condition for condition, _ in group[0].scores if condition.split == split]
        for kind in dict.fromkeys(c.noise for c in conditions if c.noise != CLEAN) or [CLEAN]:
            columns = [c for c in conditions if c.noise in (CLEAN, kind)]
            text = "clean text" if kind == CLEAN else f"{kind} noise"
            yield _table(f"{corpus}: {split} {METRICS[metric]}, {text}", group, columns, metric)


def _table(title: str, results: list[Result], columns: list[Condition], metric: str) -> Table:
    values = {}
    for result in results:
        found = {(c.split, c.noise, c.rate): getattr(score, metric) for c, score in result.scores}
        values[result.trial] = [found[c.split, c.noise, c.rate] for c in columns]
    rows = []
    for trial, own in values.items():
        gain = f"{own[-1] - values[trial.baseline][-1]:+.1f}" if trial.baseline in values else ""
        rows.append([trial.label, *(f"{value:.1f}" for value in own), gain])
    rates = [_percent(c.rate) if c.rate else CLEAN for c in columns]
    achieved = ", ".join(f"{100 * c.achieved_rate:.1f}%" for c in columns[1:])
    note = f"Words really changed: {achieved}." if achieved else ""
    return Table(title, ["model", *rates, f"over baseline ({rates[-1]})"], rows, note)


def _percent(rate: float) -> str:
    return f"{100 * rate:g}%"
