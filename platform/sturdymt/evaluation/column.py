"""The statistics of one column of a table: several recipes under one condition and one metric."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

from sturdymt.evaluation.bootstrap import Sample
from sturdymt.evaluation.seeds import pool
from sturdymt.evaluation.significance import LEVEL, Difference, difference, holm, interval


@dataclass(frozen=True)
class Gain:
    difference: Difference
    corrected_p: float

    @property
    def significant(self) -> bool:
        return self.corrected_p <= LEVEL


@dataclass(frozen=True)
class Verdict:
    mean: float
    spread: float | None  # the standard deviation over seeds
    interval: tuple[float, float]
    among_best: bool  # not significantly worse than the column's highest mean
    over: dict[str, Gain]  # by the control's name


def judge(samples: Sequence[Sample], controls: Sequence[dict[str, int]]) -> list[Verdict]:
    """`controls` gives each sample's, as places in `samples`, with its baseline first.

    Holm's correction runs over two families: all comparisons with controls, and all comparisons with the best. Any
    recipe could have been the best, so the second counts as all pairs.
    """
    # Models inherit their baseline's luck, so only those of one baseline can pool their variance.
    roots = [next(iter(own.values()), row) for row, own in enumerate(controls)]
    pools = {root: pool([each for each, own in zip(samples, roots, strict=True) if own == root]) for root in set(roots)}

    def compare(first: int, second: int) -> Difference:
        shared, pair = pools[roots[first]] if roots[first] == roots[second] else None, (samples[first], samples[second])
        return difference(*pair, shared.variance if shared and shared.erratic.isdisjoint(pair) else None)

    def family(pairs: list[tuple[int, int]], size: int | None = None) -> dict[tuple[int, int], Gain]:
        differences = [compare(*pair) for pair in pairs]
        corrected = holm([each.p_value for each in differences], size)
        return dict(zip(pairs, map(Gain, differences, corrected), strict=True))

    means = [float(sample.scores.mean()) for sample in samples]
    best = means.index(max(means))
    gains = family([(row, control) for row, own in enumerate(controls) for control in own.values()])
    losses = family([(row, best) for row in range(len(samples)) if row != best], comb(len(samples), 2))
    worse = {row for (row, _), loss in losses.items() if loss.significant and loss.difference.delta < 0}
    return [
        Verdict(
            mean=means[row],
            spread=float(sample.scores.std(ddof=1)) if len(sample.seeds) > 1 else None,
            interval=interval(sample),
            among_best=row not in worse,
            over={name: gains[row, control] for name, control in controls[row].items()},
        )
        for row, sample in enumerate(samples)
    ]
