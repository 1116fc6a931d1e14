"""All that is needed to run a sweep once its data exists. It travels to a cluster as JSON."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter

from sturdymt.config.sweeps import Strategy
from sturdymt.trial.folder import Trial

_TRIAL, _STRATEGY = TypeAdapter(Trial), TypeAdapter(Strategy)


@dataclass(frozen=True)
class Plan:
    name: str | None  # None for `sturdy train`
    command: str
    git: tuple[str, bool] | None  # the commit, and whether tracked files differ from it
    hashes: dict[str, str]  # DVC's, by data folder
    trials: list[Trial]  # each baseline before what starts from it. Optuna's further draws join them.
    strategy: Strategy = field(default_factory=Strategy)

    def dump(self) -> dict[str, Any]:
        trials = [
            _TRIAL.dump_python(replace(trial, root=Path(), home=Path(), baseline=None), mode="json", by_alias=True)
            | {"baseline": trial.baseline.key if trial.baseline else None}
            for trial in self.trials
        ]
        return vars(self) | {"trials": trials, "strategy": _STRATEGY.dump_python(self.strategy, mode="json")}

    @classmethod
    def load(cls, content: dict[str, Any], root: Path) -> Self:
        trials: dict[str, Trial] = {}
        for record in content["trials"]:
            trial = trials[record["key"]] = _TRIAL.validate_python(record | {"baseline": None})
            trial.root, trial.home, trial.baseline = root, root, trials.get(record["baseline"])
        strategy = _STRATEGY.validate_python(content["strategy"])
        return replace(cls(**content), trials=list(trials.values()), strategy=strategy)
