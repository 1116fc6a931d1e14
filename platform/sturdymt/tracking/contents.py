"""What a model's MLflow run holds, and under which names."""

import json
import time
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

from sturdymt.config.schema import Config
from sturdymt.data.conditions import CLEAN, Condition
from sturdymt.files import digest
from sturdymt.inference.card import Card, read_training
from sturdymt.training.curve import Point
from sturdymt.trial.folder import Trial

SAMPLES = 8

# These can change while the model stays the same, and a param cannot. So they are tags.
_AFTER_TRAINING = ("evaluation", "decoding", "data.dev", "data.test")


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


def result_tags(trial: Trial) -> dict[str, str]:
    facts = read_training(trial.model)["hardware"] | {
        "parameters": Card.read(trial.model).parameters,
        "model": trial.path / "model",
        "signature": trial.grid.scores()[0][1].signature,
    }
    scoring = {key: value for key, value in settings(trial.config).items() if key.startswith(_AFTER_TRAINING)}
    return {key: str(value) for key, value in (_flat({"sturdy": facts}) | scoring).items()}


def datasets(trial: Trial, hashes: dict[str, str]) -> list[DatasetInput]:
    return [
        DatasetInput(
            Dataset(
                name=stored.path.as_posix(),
                digest=hashes[stored.path.as_posix()],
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
        Metric(f"train/{name}".replace("loss/", "loss_"), value, int(1000 * point["time"]), int(point["step"]))
        for point in points
        for name, value in point.items()
        if name not in ("time", "seconds", "resumed")
    ]


def summary_metrics(trial: Trial, curve: list[Point]) -> list[Metric]:
    seconds = sum(point["seconds"] for point in curve)
    tokens = sum(point["seconds"] * point["tokens_per_second"] for point in curve)
    values = {"training_seconds": seconds, "tokens_per_second": tokens / seconds}
    for condition, score in trial.grid.scores():
        values |= {_score_name(condition, "bleu"): score.bleu, _score_name(condition, "chrf"): score.chrf}
    return [Metric(name, value, int(1000 * time.time()), trial.config.phase.steps) for name, value in values.items()]


def scoring_key(trial: Trial) -> str:
    """Scores under one key can stand side by side: the same clean texts, decoding, noise seed and error list."""
    clean = [trial.grid.name(condition) for condition in trial.data.conditions if condition.noise == CLEAN]
    return digest([clean, trial.config.evaluation.seed, trial.config.data.lexicon])


def withdrawn(names: set[str], trial: Trial) -> list[Metric]:
    """MLflow cannot delete a metric, so a score that no longer holds becomes NaN."""
    now, step = int(1000 * time.time()), trial.config.phase.steps
    return [Metric(name, float("nan"), now, step) for name in names if name.startswith(("dev/", "test/"))]


def scores(trial: Trial) -> dict[str, Any]:
    rows = [condition.columns | asdict(score) for condition, score in trial.grid.scores()]
    return {"columns": list(rows[0]), "data": [list(row.values()) for row in rows]}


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


def _flat(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
