"""What became of one model of a sweep."""

from dataclasses import dataclass
from functools import cached_property

from sturdymt.data.conditions import Condition
from sturdymt.evaluation.grid import Score
from sturdymt.trial.folder import Trial


@dataclass(frozen=True)
class Result:
    trial: Trial
    run_id: str
    error: str | None
    stopped: tuple[int, float] | None = None  # the step at which early stopping ended it, and its noisy dev BLEU there

    @cached_property
    def scores(self) -> list[tuple[Condition, Score]]:
        return [] if self.error or self.stopped else self.trial.grid.scores()
