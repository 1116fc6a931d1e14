"""The parts of a sweep's file that draw settings from a space, and that stop models early."""

from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, StrictInt, model_validator

from sturdymt.config.section import Section, Seed
from sturdymt.config.settings import FIELDS, Settings

RANDOM_START = 4  # Optuna's draws before it has scores to go by
DIGITS = 3  # of a drawn number, so that a model's name can be typed as its settings


class Range(Section):
    low: StrictInt | float
    high: StrictInt | float
    log: bool = False
    whole: bool = False  # for a method's option; the schema knows which other settings are whole numbers

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 on a log scale")
        return self


class Search(Section):
    sampler: Literal["random", "optuna"] = Field("random", description="Optuna's draws follow the noisy dev BLEU.")
    samples: int = Field(ge=1, description="Draws for each point of the grid.")
    at_once: int = Field(2, ge=1, description="Optuna's draws in one round. Raise it to fill a cluster.")
    seed: Seed = Field(0, description="The seed of the draws.")
    space: dict[str, Range | list[JsonValue]] = Field(
        min_length=1, description="For each setting, a list of values or `{low: …, high: …, log: true}`."
    )

    def rounds(self) -> Iterator[int]:
        """How many draws each has. The first round's need no scores, so it can be planned."""
        first = self.samples if self.sampler == "random" else min(self.samples, max(RANDOM_START, self.at_once))
        yield first
        yield from (min(self.at_once, self.samples - done) for done in range(first, self.samples, self.at_once))


class Stopping(Section):
    rungs: int = Field(2, ge=1, le=8, description="How many times a model is scored on noisy dev before its end.")
    reduction: int = Field(2, ge=2, le=16, description="One model in this many goes on, for this many times as long.")

    def steps(self, total: int) -> list[int]:
        return [max(1, total // self.reduction**rung) for rung in range(self.rungs, 0, -1)]


class Study:
    """The draws of one search. With the same scores they are the same, so a repeated sweep trains nothing."""

    def __init__(self, search: Search) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_START, seed=search.seed, constant_liar=True)
        self._study, self._space = optuna.create_study(direction="maximize", sampler=sampler), search.space
        self._asked: list[optuna.Trial] = []

    def ask(self, count: int) -> list[Settings]:
        """Until it is told scores, it draws at random."""
        self._asked, draws = [], []
        for _ in range(count):
            self._asked.append(self._study.ask())
            draws.append({key: self._draw(key, values) for key, values in self._space.items()})
        return draws

    def tell(self, scores: list[float]) -> None:
        for asked, score in zip(self._asked, scores, strict=True):
            self._study.tell(asked, score)

    def _draw(self, key: str, values: Range | list[Any]) -> Any:
        asked = self._asked[-1]
        if isinstance(values, list):
            return values[asked.suggest_categorical(key, range(len(values)))]
        if values.whole or (key in FIELDS and FIELDS[key].annotation is int):
            return asked.suggest_int(key, int(values.low), int(values.high), log=values.log)
        drawn = asked.suggest_float(key, values.low, values.high, log=values.log)
        return min(max(float(f"{drawn:.{DIGITS}g}"), values.low), values.high)
