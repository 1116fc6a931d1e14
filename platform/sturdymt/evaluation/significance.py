"""Whether two systems differ by more than the choice of test sentences explains."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sturdymt.evaluation.metrics import Counts, Floats, Scores, bleu_of_totals, chrf_of_totals
from sturdymt_models.errors import UserError

RESAMPLES = 1000
# Bounds the memory that a large test set takes: resamples are drawn in blocks of about this many lines.
BLOCK_LINES = 1 << 20


@dataclass(frozen=True)
class Difference:
    delta: float  # system minus baseline
    interval: tuple[float, float]  # the middle 95% of the resampled deltas
    p_value: float  # two-sided


@dataclass(frozen=True)
class Comparison:
    bleu: Difference
    chrf: Difference


def paired_bootstrap(system: Scores, baseline: Scores, resamples: int = RESAMPLES, seed: int = 0) -> Comparison:
    """Score both systems on the same resampled test sets. Both must have been scored against the same references."""
    if system.signature != baseline.signature or len(system.bleu_statistics) != len(baseline.bleu_statistics):
        raise UserError("The two systems were not scored on the same test set. Score both against the same references.")
    if resamples < 1:
        raise UserError(f"The bootstrap needs at least 1 resample, not {resamples}.")
    bleu = np.stack([system.bleu_statistics, baseline.bleu_statistics])  # (2, lines, counts)
    chrf = np.stack([system.chrf_statistics, baseline.chrf_statistics])
    totals = _resampled_totals(np.concatenate([bleu, chrf], axis=2), resamples, seed)
    bleu_totals, chrf_totals = np.split(totals, [bleu.shape[2]], axis=2)
    return Comparison(
        bleu=_difference(system.bleu - baseline.bleu, bleu, bleu_totals, bleu_of_totals),
        chrf=_difference(system.chrf - baseline.chrf, chrf, chrf_totals, chrf_of_totals),
    )


def _resampled_totals(statistics: Counts, resamples: int, seed: int) -> Floats:
    """(systems, lines, counts) to (systems, resamples, counts), with the same lines drawn for every system."""
    lines = statistics.shape[1]
    generator = np.random.default_rng(seed)
    # BLAS multiplies only floats. Sums of whole numbers stay exact in them, whatever the order or thread count.
    exact = statistics.astype(np.float64)
    block = max(1, BLOCK_LINES // lines)
    totals = []
    for start in range(0, resamples, block):
        size = min(block, resamples - start)
        draws = generator.integers(lines, size=(size, lines)) + lines * np.arange(size)[:, None]
        times_drawn = np.bincount(draws.ravel(), minlength=size * lines).reshape(size, lines)
        totals.append(times_drawn.astype(np.float64) @ exact)
    return np.concatenate(totals, axis=1)


def _difference(delta: float, statistics: Counts, totals: Floats, metric: Callable[[Floats], Floats]) -> Difference:
    deltas = metric(totals[0]) - metric(totals[1])
    # Shifted to centre on zero, the deltas show what chance alone gives. Ties count, so no difference gives p = 1.
    as_extreme = int(np.count_nonzero(np.abs(deltas - delta) >= abs(delta)))
    # The bootstrap is overconfident on a handful of lines: one line always resamples to itself. But if k lines
    # differ, chance makes them all favour the same system with probability 2 / 2^k, so p can be no lower.
    differing = int(np.count_nonzero((statistics[0] != statistics[1]).any(axis=1)))
    p_value = min(1.0, max((as_extreme + 1) / (len(deltas) + 1), 2.0 ** (1 - differing)))
    low, high = np.percentile(deltas, [2.5, 97.5])
    return Difference(delta, (float(low), float(high)), p_value)
