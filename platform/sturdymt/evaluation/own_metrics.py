"""A user's own metrics. Each scores sentences, and a text's score is their mean."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sturdymt.config.schema import Config
from sturdymt.data.conditions import CLEAN, Condition
from sturdymt.evaluation.grid import Grid
from sturdymt.files import digest, written_aside
from sturdymt.plugins import check_plugin, load_plugin, plugin_hashes
from sturdymt.redaction import cause
from sturdymt_models.errors import UserError

# From the clean sources, their translations and the references, if there are any, to a score for each line.
Metric = Callable[[Sequence[str], Sequence[str], Sequence[str] | None], Iterable[float]]


def load_metric(root: Path, settings: Mapping[str, Any]) -> Metric:
    make, options = load_plugin(root, settings["_target_"]), checked_options(root, settings)
    with _failing(settings["_target_"]):
        return make(**options)


def checked_options(root: Path, settings: Mapping[str, Any]) -> dict[str, Any]:
    options = {name: value for name, value in settings.items() if name != "_target_"}
    check_plugin(
        root, settings["_target_"], "only its options: a metric is a class whose instances are called", **options
    )
    return options


def metric_keys(root: Path, config: Config) -> dict[str, str]:
    """Of each one's options and source. A plan carries them, since a cluster's workers have no workspace."""
    metrics = config.evaluation.metrics.items()
    return {name: digest([own, plugin_hashes(root, str(own["_target_"]))]) for name, own in metrics}


def sentence_scores(
    name: str, metric: Metric, sources: Sequence[str], outputs: Sequence[str], references: Sequence[str] | None
) -> NDArray[np.float64]:
    with _failing(name, "" if references else " It was given None for the references."):
        scores = np.array([*metric(sources, outputs, references)], np.float64)
    if scores.shape != (len(outputs),) or not np.isfinite(scores).all():
        raise UserError(f"The metric {name} must give one finite number for each of the {len(outputs):,} lines.")
    return scores


@contextmanager
def _failing(name: str, note: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise UserError(f"The metric {name} failed ({cause(error)}).{note}") from error


class OwnScores:
    """They come from the stored translations, so a new or edited metric translates nothing again."""

    def __init__(self, root: Path, config: Config, grid: Grid, folder: Path, keys: Mapping[str, str]) -> None:
        self._root, self._grid, self._folder, self._keys = root, grid, folder, keys
        self.metrics = {} if config.learns_noise else config.evaluation.metrics

    def name(self, metric: str) -> str:
        return f"metric-{digest([self._keys[metric], *map(self._grid.name, self._grid.conditions)])}"

    def missing(self) -> list[str]:
        return [metric for metric in self.metrics if not self._file(metric).exists()]

    def statistics(self, metric: str, condition: Condition) -> NDArray[Any]:
        """[lines, 2]: each one's score, and 1."""
        with np.load(self._file(metric)) as stored:
            scores = stored[self._grid.name(condition)]
        return np.stack([scores, np.ones_like(scores)], axis=1)

    def scores(self, condition: Condition) -> dict[str, float]:
        return {metric: float(self.statistics(metric, condition)[:, 0].mean()) for metric in self.metrics}

    def complete(self) -> None:
        grid = self._grid
        for name in self.missing():
            metric = load_metric(self._root, self.metrics[name])
            clean = {c.split: grid.sources(c) for c in grid.conditions if c.noise == CLEAN}
            scores = {
                grid.name(c): sentence_scores(
                    name, metric, clean[c.split], grid.translations(c), grid.references(c.split)
                )
                for c in grid.conditions
            }
            with written_aside(self._file(name)) as aside, aside.open("wb") as file:
                np.savez(file, allow_pickle=False, **scores)

    def _file(self, metric: str) -> Path:
        return self._folder / "scores" / f"{self.name(metric)}.npz"
