"""Whether two systems differ by more than the choice of test sentences, and of training seeds, explains."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import stdtrit

from sturdymt.evaluation.bootstrap import RESAMPLES, Sample, resample
from sturdymt.evaluation.metrics import MEASURES, Floats, Scores
from sturdymt.evaluation.seeds import Variance
from sturdymt_models.errors import UserError

LEVEL = 0.05
# A p-value is the level at which the interval just reaches zero, read off this scale. Counting extreme resamples
# instead would give nothing under 1 / resamples, which a correction for many comparisons could never let pass.
_LEVELS = LEVEL ** (np.arange(1001) / 100)
_STATED = 100  # the place of LEVEL among them


@dataclass(frozen=True)
class Difference:
    delta: float  # system minus baseline
    interval: tuple[float, float]  # 95%
    p_value: float  # two-sided


@dataclass(frozen=True)
class Comparison:
    bleu: Difference
    chrf: Difference


def paired_bootstrap(system: Scores, baseline: Scores, resamples: int = RESAMPLES, seed: int = 0) -> Comparison:
    """Score both systems on the same resampled test sets. Both must have been scored against the same references."""
    if system.signature != baseline.signature or len(system.bleu_statistics) != len(baseline.bleu_statistics):
        raise UserError("The two systems were not scored on the same test set. Score both against the same references.")
    bleu = resample([{0: system.bleu_statistics}, {0: baseline.bleu_statistics}], MEASURES["bleu"], resamples, seed)
    chrf = resample([{0: system.chrf_statistics}, {0: baseline.chrf_statistics}], MEASURES["chrf"], resamples, seed)
    return Comparison(difference(bleu[0], bleu[1]), difference(chrf[0], chrf[1]))


def difference(system: Sample, control: Sample, pooled: Variance | None = None) -> Difference:
    """Models are paired by seed, since a fine-tuned one inherits its baseline's luck. `pooled` is from `seeds.pool`."""
    shared = [seed for seed in system.seeds if seed in control.seeds]
    count = min(len(system.seeds), len(control.seeds))
    system, control = system.only(shared or system.seeds[:count]), control.only(shared or control.seeds[:count])
    deltas = system.scores - control.scores
    margins = _margins(deltas, system.resampled - control.resampled, system.statistics.shape[1], pooled)
    delta, margin = float(deltas.mean()), float(margins[_STATED])
    # The bootstrap is overconfident on a handful of lines: one line always resamples to itself. But if k lines
    # differ, chance makes them all favour the same system with probability 2 / 2^k, so p can be no lower.
    differing = int(np.count_nonzero((system.statistics != control.statistics).any(axis=(0, 2))))
    p_value = max(float(np.interp(abs(delta), margins, _LEVELS)), 2.0 ** (1 - differing)) if delta else 1.0
    return Difference(delta, (delta - margin, delta + margin), min(p_value, 1.0))


def interval(sample: Sample) -> tuple[float, float]:
    """The 95% interval of a recipe's mean score."""
    margin = float(_margins(sample.scores, sample.resampled, sample.statistics.shape[1], None)[_STATED])
    mean = float(sample.scores.mean())
    if sample.statistics.dtype.kind == "f":  # a user's metric, whose range is unknown
        return mean - margin, mean + margin
    return max(mean - margin, 0.0), min(mean + margin, 100.0)


def holm(p_values: Sequence[float], size: int | None = None) -> list[float]:
    """Corrected so that rejecting at a level bounds the chance of even one false rejection by that level.

    `size` is that of the whole family, if these are only a part of it.
    """
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * ((size or len(order)) - np.arange(len(order))))
    return np.minimum(corrected, 1).tolist()


def p_statement(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def _margins(values: Floats, resampled: Floats, lines: int, pooled: Variance | None) -> Floats:
    """Half the width of the interval of the mean over seeds, at each of `_LEVELS`."""
    seeds, resamples = resampled.shape
    sentences, freedom = float(resampled.mean(axis=0).var(ddof=1)), max(min(lines, resamples) - 1, 1)
    alone = _squared(Variance(sentences, freedom))
    if seeds == 1:
        return np.sqrt(alone + _squared(pooled) if pooled else alone)
    # Each model's own luck with the sentences shows in the spread over seeds too, and must count only once.
    own_luck = float((resampled - resampled.mean(axis=0)).var(axis=1, ddof=1).sum()) / (seeds - 1)
    common = Variance(max(sentences - own_luck / seeds, 0), freedom)
    spread = max(float(values.var(ddof=1)), pooled.value if pooled else 0)
    training = Variance(spread / seeds, max(seeds - 1, pooled.freedom if pooled else 0))
    # Each part keeps its own t quantile. Merged degrees of freedom, as in Welch's test, overrate a few seeds.
    return np.sqrt(np.maximum(_squared(common) + _squared(training), alone))


def _squared(variance: Variance) -> Floats:
    return variance.value * _squared_quantiles(variance.freedom)


@cache
def _squared_quantiles(freedom: int) -> Floats:
    return stdtrit(freedom, _LEVELS / 2) ** 2
