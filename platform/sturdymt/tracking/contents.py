"""What a model's MLflow run holds, and under which names."""

import json
import time
from collections.abc import Iterable
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

from sturdymt.config.schema import Config
from sturdymt.data.conditions import CLEAN, Condition
from sturdymt.data.versioning import tracked_hash
from sturdymt.training.curve import Point
from sturdymt.trial import Trial

SAMPLES = 8

# These can change while the model stays the same, and a param cannot. So they are tags.
_AFTER_TRAINING = ("evaluation", "decoding")


def settings(config: Config) -> dict[str, Any]:
    """The config without what this model ignores, so that a comparison of runs shows only real differences."""
    ignored: dict[str, Any] = {"tracking": True}
    if not config.method.finetunes:
        ignored["finetune"] = True
    if not config.method.noisy:
        ignored["noise"] = True
    elif config.noise.rate is not None:
        ignored["noise"] = {"sentences"}
    return _flat(config.model_dump(mode="json", by_alias=True, exclude=ignored, exclude_none=True))


def params(config: Config) -> list[Param]:
    kept = {key: value for key, value in settings(config).items() if not key.startswith(_AFTER_TRAINING)}
    return [Param(key.removesuffix(".name"), str(value)) for key, value in kept.items()]


def scoring_tags(config: Config) -> dict[str, str]:
    return {key: str(value) for key, value in settings(config).items() if key.startswith(_AFTER_TRAINING)}


def datasets(trial: Trial) -> list[DatasetInput]:
    return [
        DatasetInput(
            Dataset(
                name=stored.path.as_posix(),
                digest=tracked_hash(trial.root / stored.path),
                source_type="local",
                source=json.dumps({"uri": stored.path.as_posix()}),
                profile=json.dumps(stored.summary),
            ),
            [InputTag("mlflow.data.context", use)],
        )
        for use, stored in trial.data.by_use()
    ]


def curve_metrics(points: Iterable[Point]) -> list[Metric]:
    return [
        _metric(f"train/{name}".replace("loss/", "loss_"), value, int(point["step"]))
        for point in points
        for name, value in point.items()
        if name not in ("step", "seconds")
    ]


def summary_metrics(trial: Trial, curve: list[Point]) -> list[Metric]:
    seconds = sum(point["seconds"] for point in curve)
    tokens = sum(point["seconds"] * point["tokens_per_second"] for point in curve)
    values = {"training_seconds": seconds, "tokens_per_second": tokens / seconds}
    for condition, score in trial.grid.scores():
        values |= {_score_name(condition, "bleu"): score.bleu, _score_name(condition, "chrf"): score.chrf}
    return [_metric(name, value, trial.config.phase.steps) for name, value in values.items()]


def samples(trial: Trial) -> dict[str, Any]:
    """The first dev sentences, clean and noisy, in the layout of an MLflow table."""
    grid = trial.grid
    rows = [
        [condition.noise, condition.rate, *sentence]
        for condition in grid.conditions
        if condition.split == "dev"
        for sentence in zip(
            grid.sources(condition)[:SAMPLES], grid.translations(condition), grid.references("dev"), strict=False
        )
    ]
    return {"columns": ["noise", "rate", "source", "translation", "reference"], "data": rows}


def _score_name(condition: Condition, metric: str) -> str:
    noise = CLEAN if condition.noise == CLEAN else f"{condition.noise.replace('-', '_')}_{100 * condition.rate:02g}"
    return f"{condition.split}/{metric}_{noise}"


def _metric(name: str, value: float, step: int) -> Metric:
    return Metric(name, value, int(time.time() * 1000), step)


def _flat(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
