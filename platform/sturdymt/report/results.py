"""A sweep's results as rows: one for each model and condition."""

import csv
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sturdymt.data.conditions import Condition
from sturdymt.evaluation.grid import Score
from sturdymt.trial.folder import Trial

COLUMNS = (
    *("run_id", "method", "architecture", "segmentation", "direction", "seed", "split", "noise", "rate"),
    *("achieved_rate", "bleu", "chrf", "model", "name", "data", "synthetic", "decoder", "precision", "signature"),
)


@dataclass(frozen=True)
class Result:
    trial: Trial
    run_id: str
    error: str | None
    stopped: tuple[int, float] | None = None  # the step at which early stopping ended it, and its noisy dev BLEU there

    @cached_property
    def scores(self) -> list[tuple[Condition, Score]]:
        return [] if self.error or self.stopped else self.trial.grid.scores()

    def rows(self) -> list[dict[str, Any]]:
        config = self.trial.config
        model = self.trial.chosen | {
            "run_id": self.run_id,
            "method": config.method.name,
            "architecture": config.model.architecture,
            "segmentation": config.segmentation.name,
            "direction": config.direction,
            "seed": config.seed,
            "model": (self.trial.path / "model").as_posix(),
            "name": self.trial.label,
            "data": config.data.name,
            "synthetic": config.data.source == "demo",
        }
        # `model` and `noise` are columns already, so the presets of those names get their own.
        presets = {f"{key}_preset": self.trial.chosen[key] for key in ("model", "noise") if key in self.trial.chosen}
        return [model | presets | c.columns | asdict(score) for c, score in self.scores]


def write_csv(path: Path, results: list[Result]) -> None:
    rows = [row for result in results for row in result.rows()]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, dict.fromkeys([*COLUMNS, *(key for row in rows for key in row)]))
        writer.writeheader()
        writer.writerows({key: _as_text(value) for key, value in row.items()} for row in rows)


def _as_text(value: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
