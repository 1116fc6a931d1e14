"""Systems' scores on resampled test sets. All get the same draws, so any two of them are paired."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise, starmap
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sturdymt.evaluation.metrics import Floats, Measure
from sturdymt_models.errors import UserError

RESAMPLES = 1000
# Bounds the memory that a large test set takes: resamples are drawn in blocks of about this many lines.
BLOCK_LINES = 1 << 20

Statistics = NDArray[np.integer[Any]]


@dataclass(frozen=True, eq=False)
class Sample:
    """The models of one recipe, one for each training seed, on one test set."""

    seeds: tuple[int, ...]
    scores: Floats  # (seeds,)
    resampled: Floats  # (seeds, resamples)
    statistics: Statistics  # (seeds, lines, counts)

    def only(self, seeds: Sequence[int]) -> Self:
        if tuple(seeds) == self.seeds:
            return self
        rows = [self.seeds.index(seed) for seed in seeds]
        return type(self)(tuple(seeds), self.scores[rows], self.resampled[rows], self.statistics[rows])


def resample(
    recipes: Sequence[Mapping[int, Statistics]], measure: Measure, resamples: int = RESAMPLES, seed: int = 0
) -> list[Sample]:
    """Each recipe gives, by training seed, the (lines, counts) statistics of `measure`."""
    if resamples < 2:
        raise UserError(f"The bootstrap needs at least 2 resamples, not {resamples}.")
    statistics = np.stack([recipe[trained] for recipe in recipes for trained in sorted(recipe)])
    models, lines, counts = statistics.shape
    # BLAS multiplies only floats. Sums of whole numbers stay exact in them, whatever the order or thread count.
    exact: Any = np.float32 if statistics.dtype.kind != "f" and lines * int(statistics.max()) < 1 << 24 else np.float64
    by_line = statistics.transpose(1, 2, 0).reshape(lines, counts * models).astype(exact)
    totals = np.concatenate([block.astype(exact) @ by_line for block in _draws(lines, resamples, seed)])
    # With each count's values side by side in memory, the metrics' arithmetic is several times faster.
    by_count = totals.reshape(resamples, counts, models).transpose(1, 2, 0).astype(np.float64, order="C")
    resampled = measure.of_totals(by_count.reshape(counts, -1).T).reshape(models, resamples)
    scores = measure.of_totals(statistics.sum(axis=1, dtype=np.float64))
    parts = starmap(slice, pairwise(accumulate(map(len, recipes), initial=0)))
    return [
        Sample(tuple(sorted(recipe)), scores[part], resampled[part], statistics[part])
        for recipe, part in zip(recipes, parts, strict=True)
    ]


@lru_cache(maxsize=4)
def _draws(lines: int, resamples: int, seed: int) -> list[NDArray[np.uint8]]:
    """Blocks of (resamples, lines): how often each line is drawn."""
    generator, block = np.random.default_rng(seed), max(1, BLOCK_LINES // lines)
    blocks = []
    for start in range(0, resamples, block):
        size = min(block, resamples - start)
        draws = generator.integers(lines, size=(size, lines)) + lines * np.arange(size)[:, None]
        blocks.append(np.bincount(draws.ravel(), minlength=size * lines).reshape(size, lines).astype(np.uint8))
    return blocks
