"""What a model's MLflow run holds, and under which names."""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

from sturdymt.config.corpus import NoiseCorpus
from sturdymt.config.data import SPLITS
from sturdymt.config.schema import Config, Phase
from sturdymt.data.conditions import CLEAN
from sturdymt.data.noise_models import NoiseCard
from sturdymt.data.store import Stored
from sturdymt.files import digest
from sturdymt.inference.card import Card, read_training
from sturdymt.training.curve import Point
from sturdymt.trial.folder import Trial

VERSION = 2  # raised when a run gains something, so that finished models' runs are brought up to date
SAMPLES, GENERATED_SAMPLES = 8, 100

# These can change while the model stays the same, and a param cannot. So they are tags.
_AFTER_TRAINING = ("evaluation", "decoding", "data.dev", "data.test")
_TARGETS = ("targets", "targets_beam")
# These tell no two models apart, or only repeat `method`. They stay in config.yaml, and the real hardware is in tags.
_NOT_PARAMS = ("cluster.", "train.checkpoint_every", "method.version", "method.finetunes", "method.noisy", "method._")


def settings(config: Config) -> dict[str, Any]:
    """The config without what this model ignores, so that a comparison of runs shows only real differences."""
    ignored: dict[str, Any] = {"tracking": True, "train": config.train.ignored, "finetune": config.finetune.ignored}
    ignored["segmentation"] = config.segmentation.model_dump().keys() - config.segmentation.in_use.keys()
    if not config.method.finetunes:
        ignored["finetune"] = True
    ignored["noise"] = config.noise.ignored if config.method.noisy else True
    ignored["data"] = {*["tokenised"] * (not config.data.tokenised), *([] if config.model.pretrained else _TARGETS)}
    if config.method.finetunes and config.finetune.cost == 1:
        ignored["finetune"] |= {"cost"}
    if config.model.pretrained:
        ignored |= {"model": config.model.ignored, "train": set(Phase.model_fields) if config.steps else True}
    if config.learns_noise:
        unused = [
            "data",
            "direction",
            "evaluation",
            "decoding",
            *([] if config.steps else ["model", "train", "segmentation"]),
        ]
        mining = {"prototypes", "distance", "nearest", "within_thread", "quotes", "least_pairs"}
        ignored |= dict.fromkeys(unused, True) | {"editor": config.editor.unused_by(config.method.name)}
        ignored["corpus"] = set() if config.corpus.unaligned else mining
    elif config.method.noisy and config.noise.kind in config.learned_kinds and not config.noise.model:
        ignored |= {
            "editor": config.editor.unused_by(config.noise.kind),
            "corpus": set(NoiseCorpus.model_fields) - {"name"},
        }
    else:
        ignored |= {"editor": True, "corpus": True}
    return _flat(config.model_dump(mode="json", by_alias=True, exclude=ignored, exclude_none=True))


def params(config: Config) -> list[Param]:
    """Under the names that a user types."""
    left_out = [*_AFTER_TRAINING, *_NOT_PARAMS]
    if not config.method.noisy:
        left_out.append("data.lexicon")
    if not config.data.is_own:
        left_out += ["data.source", "data.encoding"]
    if all(map(config.data.entries, SPLITS)):
        left_out.append("data.held_out")
    kept = {key: value for key, value in settings(config).items() if not key.startswith(tuple(left_out))}
    kept["precision"] = config.cluster.precision
    return [Param(_allowed(key.removesuffix(".name")), str(value)) for key, value in kept.items()]


def sweep_tags(sweep: str, trial: Trial) -> dict[str, str]:
    """A run has one parent, but a tag for each sweep that uses its model. Repeats over seeds share its value."""
    unseeded = {key: value for key, value in trial.chosen.items() if key != "seed"}
    return {f"sweep.{_allowed(sweep)}": replace(trial, chosen=unseeded).name}


def result_tags(trial: Trial) -> dict[str, str]:
    facts = read_training(trial.model)["hardware"] | {"model": trial.path / "model"}
    if trial.config.learns_noise:
        return {
            f"sturdy.{key}": str(v)
            for key, v in (facts | {"parameters": NoiseCard.read(trial.model).parameters}).items()
        }
    facts |= {"parameters": Card.read(trial.model).parameters, "signature": trial.grid.scores()[0][1].signature}
    scoring = {key: value for key, value in settings(trial.config).items() if key.startswith(_AFTER_TRAINING)}
    scoring |= _flat({"noise": trial.config.noise.model_dump(include={"protect", "whole_list"})})  # a baseline's too
    return {key: str(value) for key, value in (_flat({"sturdy": facts}) | scoring).items()}


def datasets(uses: list[tuple[str, Stored]], hashes: dict[str, str]) -> list[DatasetInput]:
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
        for use, stored in uses
    ]


def curve_metrics(points: Iterable[Point]) -> list[Metric]:
    return [
        Metric(f"train/{_allowed(name)}", value, int(1000 * point["time"]), int(point["step"]))
        for point in points
        for name, value in point.items()
        if name not in ("time", "seconds", "resumed")
    ]


def summary_step(history: Callable[[str], list[Metric]]) -> int:
    """The UI draws bars for metrics at step 0. An older run keeps its step, since the highest one's value shows."""
    return max((metric.step for metric in history("training_seconds")), default=0)


def summary_metrics(trial: Trial, curve: list[Point], step: int) -> list[Metric]:
    seconds = sum(point["seconds"] for point in curve)
    tokens = sum(point["seconds"] * point["tokens_per_second"] for point in curve)
    values = {"training_seconds": seconds, "tokens_per_second": tokens / (seconds or 1)}
    for split in trial.generation.splits:
        values |= {f"{split}/{name}": value for name, value in trial.generation.measures(split).items()}
    for real in trial.data.real:
        values |= {score_name(real.split, name, real.name): value for name, value in trial.real.scores(real).items()}
    for condition, score in trial.grid.scores():
        for metric, value in ({"bleu": score.bleu, "chrf": score.chrf} | trial.own.scores(condition)).items():
            values[score_name(condition.split, metric, condition.noise, condition.rate)] = value
        if condition == trial.grid.noisy_dev:
            values["dev/bleu_noisy"] = score.bleu  # what choices read, under one name whatever the noise
    return [Metric(name, value, int(1000 * time.time()), step) for name, value in values.items()]


def rate_curves(trial: Trial, history: Callable[[str], list[Metric]]) -> Iterator[Metric]:
    """The points that a run lacks of its test scores against noise. A point's step is its rate in percent.

    MLflow cannot remove a point, so each way of scoring has curves of its own, and a chart never mixes two.
    """
    tests = [(condition, score) for condition, score in trial.grid.scores() if condition.split == "test"]
    section, now = f"by_rate_{scoring_key(trial)[:4]}", int(1000 * time.time())
    for kind in dict.fromkeys(condition.noise for condition, _ in tests if condition.noise != CLEAN):
        # A step is a whole number, so a rate such as 2.5% has no place.
        on_curve = [(c, s) for c, s in tests if c.noise in (CLEAN, kind) and round(100 * c.rate, 6).is_integer()]
        name, points = f"{section}/bleu_{_kind_name(kind)}", {round(100 * c.rate): s.bleu for c, s in on_curve}
        logged = {metric.step: metric.value for metric in history(name)}
        if any(logged.get(step, bleu) != bleu for step, bleu in points.items()):  # an error list was edited in place
            name = f"{name}_{digest(points)[:4]}"
            logged = {metric.step: metric.value for metric in history(name)}
        yield from (Metric(name, bleu, now, step) for step, bleu in points.items() if step not in logged)


def scoring_key(trial: Trial) -> str:
    """Scores under one key can stand side by side: the same clean texts, decoding, and way of making noise."""
    clean = [trial.grid.name(condition) for condition in trial.data.conditions if condition.noise == CLEAN]
    clean += map(trial.generation.name, trial.generation.splits)
    noise = trial.config.noise
    return digest([clean, trial.config.evaluation.seed, trial.config.data.lexicon, noise.protect, noise.whole_list])


def withdrawn(names: set[str], step: int) -> list[Metric]:
    """MLflow cannot delete a metric, so a score that no longer holds becomes NaN."""
    now = int(1000 * time.time())
    return [Metric(name, float("nan"), now, step) for name in names if name.startswith(("dev/", "test/"))]


def scores(trial: Trial) -> dict[str, Any]:
    rows = [condition.columns | asdict(score) for condition, score in trial.grid.scores()]
    rows += [{"split": split} | trial.generation.measures(split) for split in trial.generation.splits]
    columns = [*dict.fromkeys(name for row in rows for name in row)]
    return {"columns": columns, "data": [[*map(row.get, columns)] for row in rows]}


def samples(trial: Trial) -> dict[str, Any]:
    """The first dev sentences, clean and noisy, in the layout of an MLflow table."""
    if trial.config.learns_noise:
        clean, real, generated = (lines[:GENERATED_SAMPLES] for lines in trial.generation.sentences("dev"))
        return {
            "columns": ["clean", "generated", "real"],
            "data": [*map(list, zip(clean, generated, real, strict=True))],
        }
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


def score_name(section: str, metric: str, noise: str, rate: float | None = None) -> str:
    return f"{section}/{_allowed(metric)}_{_kind_name(noise)}{f'_{100 * rate:02g}' if rate else ''}"


def _kind_name(kind: str) -> str:
    return _allowed(kind).replace("-", "_")


def _allowed(name: str) -> str:
    """MLflow refuses most punctuation in a name, as in the mixture natural:2+swap."""
    return re.sub(r"[^\w.-]+", "_", name)


def _flat(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
