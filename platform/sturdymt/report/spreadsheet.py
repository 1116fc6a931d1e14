"""results.csv: a row for each model and condition."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sturdymt.evaluation.column import Verdict
from sturdymt.evaluation.metrics import MEASURES
from sturdymt.report.groups import BASELINE, CONTINUED, Corpus, Group, Recipe
from sturdymt.report.results import Result

if TYPE_CHECKING:
    import pandas

_OF_RECIPE = ("mean", "sd", "low", "high", "among_best")
_OF_GAIN = ("", "_low", "_high", "_p", "_p_corrected")
_STATISTICS = (*_OF_RECIPE, *(f"over_{control}{part}" for control in (BASELINE, CONTINUED) for part in _OF_GAIN))
COLUMNS = (
    *("run_id", "method", "architecture", "segmentation", "direction", "seed", "split", "noise", "rate"),
    *("achieved_rate", "bleu", "chrf", "model", "name", "data", "synthetic", "decoder", "precision", "signature"),
    *("seeds", *(f"{metric}_{name}" for metric in MEASURES for name in _STATISTICS)),
)


def write_csv(path: Path, results: list[Result], corpora: list[Corpus]) -> None:
    groups = [group for corpus in corpora for group in corpus.groups]
    places = {r.trial: (group, recipe) for group in groups for recipe in group.recipes for r in recipe.results}
    rows = [row for result in results if result.scores for row in _rows(result, *places[result.trial])]
    write_rows(path, COLUMNS, rows)


def write_rows(path: Path, first_columns: Sequence[str], rows: list[dict[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, dict.fromkeys([*first_columns, *(key for row in rows for key in row)]))
        writer.writeheader()
        writer.writerows({key: _as_text(value) for key, value in row.items()} for row in rows)


def read_frame(path: Path) -> "pandas.DataFrame":
    """Text such as NA stays text, and an id of digits too."""
    import pandas

    frame = pandas.read_csv(path, keep_default_na=False, na_values=[""], dtype={"run_id": str, "data": str})
    return frame.replace(r"^'(?=[-=+@\t\r])", "", regex=True)


def _rows(result: Result, group: Group, recipe: Recipe) -> Iterator[dict[str, Any]]:
    trial, config = result.trial, result.trial.config
    model = trial.chosen | {
        "run_id": result.run_id,
        "method": config.method.name,
        "architecture": config.model.architecture,
        "segmentation": config.segmentation.name,
        "direction": config.direction,
        "seed": config.seed,
        "model": (trial.path / "model").as_posix(),
        "name": trial.label,
        "data": config.data.name,
        "synthetic": config.data.source == "demo",
        "seeds": len(recipe.results),
    }
    # These are columns already, so the presets of those names get their own.
    presets = {f"{key}_preset": trial.chosen[key] for key in ("model", "noise", "segmentation") if key in trial.chosen}
    for condition, score in result.scores:
        statistics = {
            f"{metric}_{name}": value
            for metric in MEASURES
            for name, value in _statistics(group.verdicts(condition, metric)[recipe]).items()
        }
        yield model | presets | condition.columns | asdict(score) | statistics | trial.own.scores(condition)
    for real in trial.data.real:
        rate, scores = real.stored.summary.get("edit_rate"), trial.real.scores(real)
        statistics = {
            f"{metric}_{name}": value
            for metric in scores
            for name, value in _statistics(group.real_verdicts(real, metric)[recipe]).items()
        }
        where = {"split": real.split, "noise": real.name, "rate": rate, "achieved_rate": rate}
        yield model | presets | where | scores | statistics


def _statistics(verdict: Verdict) -> dict[str, object]:
    """They are the recipe's, so all its seeds repeat them."""
    values = (verdict.mean, verdict.spread, *verdict.interval, verdict.among_best)
    columns: dict[str, object] = dict(zip(_OF_RECIPE, values, strict=True))
    for control, gain in verdict.over.items():
        numbers = (gain.difference.delta, *gain.difference.interval, gain.difference.p_value, gain.corrected_p)
        columns |= {f"over_{control}{part}": number for part, number in zip(_OF_GAIN, numbers, strict=True)}
    return {name: float(f"{value:.6g}") if isinstance(value, float) else value for name, value in columns.items()}


def _as_text(value: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
