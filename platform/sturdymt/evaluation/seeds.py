"""How much the difference between two recipes moves from one training seed to the next."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from sturdymt.evaluation.bootstrap import Sample

ERRATIC_LEVEL = 0.05


@dataclass(frozen=True)
class Variance:
    value: float
    freedom: int  # the degrees of freedom of the estimate


@dataclass(frozen=True)
class Pool:
    variance: Variance  # of the difference between two recipes' models of one seed
    erratic: set[Sample]  # the recipes that vary too much for it to hold


def pool(samples: Sequence[Sample]) -> Pool | None:
    """The residual of a two-way analysis of variance, recipes by seeds. None where seeds were not repeated.

    Two or three seeds say next to nothing about one pair's variance, and a column of recipes says much more.
    """
    counts = Counter(sample.seeds for sample in samples)
    seeds = max(counts, key=lambda seeds: (counts[seeds] - 1) * (len(seeds) - 1))
    members = [sample for sample in samples if sample.seeds == seeds]
    erratic: set[Sample] = set()
    if len(members) < 2 or len(seeds) < 2:
        return None
    while True:
        scores = np.array([sample.scores for sample in members])
        residuals = scores - scores.mean(axis=0) - scores.mean(axis=1, keepdims=True) + scores.mean()
        squares, recipes, freedom = (residuals**2).sum(axis=1), len(members), len(seeds) - 1
        # An F test of the recipe that varies most against the others, corrected for having picked it.
        worst = squares.max() * recipes / (recipes - 1)
        others = max(squares.sum() - worst, 1e-12) / max(recipes - 2, 1)
        if recipes == 2 or recipes * fdtrc(freedom, (recipes - 2) * freedom, worst / others) > ERRATIC_LEVEL:
            freedom *= recipes - 1
            return Pool(Variance(2 * float(squares.sum()) / freedom, freedom), erratic)
        erratic.add(members.pop(int(squares.argmax())))
