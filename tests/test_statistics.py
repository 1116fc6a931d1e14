"""The statistics of a table's column, on simulated systems whose true differences are known."""

import numpy as np
import pytest
from scipy import stats

from sturdymt.evaluation.bootstrap import Sample, resample
from sturdymt.evaluation.column import judge
from sturdymt.evaluation.metrics import MEASURES, bleu_of_totals
from sturdymt.evaluation.seeds import pool
from sturdymt.evaluation.significance import difference, holm

LINES = 200
ORDERS = np.arange(4)


def column(rng, gains, seeds=1, wobble=0.0, inherited=0.0, taste=0.05, resamples=200):
    """A new test set, and recipes whose share of right words is 0.7 plus their gain.

    By chance, each recipe suits some sentences (`taste`), each model is lucky or not (`wobble`), and all models of
    one seed share some luck (`inherited`).
    """
    lengths, ease = rng.integers(6, 25, size=(LINES, 1)), rng.normal(0.7, 0.08, size=(LINES, 1))
    ngrams = lengths - ORDERS
    luck = (
        rng.normal(0, 1, size=(len(gains), seeds, 1, 1)) * np.reshape(wobble, (-1, 1, 1, 1))
        + rng.normal(0, inherited, size=(seeds, 1, 1))
        + rng.normal(0, taste, size=(len(gains), 1, LINES, 1))
        + rng.normal(0, 0.08, size=(len(gains), seeds, LINES, 1))
    )
    matched = np.rint(ngrams * np.clip(ease + luck + np.reshape(gains, (-1, 1, 1, 1)), 0, 1) ** (ORDERS + 1))
    parts = [
        np.broadcast_to(part, (*matched.shape[:3], part.shape[-1])) for part in (lengths, lengths, matched, ngrams)
    ]
    statistics = np.concatenate(parts, axis=-1).astype(np.int32)
    return resample([dict(enumerate(recipe)) for recipe in statistics], MEASURES["bleu"], resamples, rng.integers(8))


def against_first(samples):
    return judge(samples, [{}] + [{"baseline": 0}] * (len(samples) - 1))


@pytest.mark.parametrize(
    ("recipes", "luck", "bounds"),
    [
        (2, {"seeds": 1}, (0.03, 0.07)),
        (2, {"seeds": 3, "wobble": 0.04, "inherited": 0.03}, (0.03, 0.07)),
        (4, {"seeds": 3, "wobble": 0.01, "inherited": 0.03}, (0.015, 0.07)),
        (4, {"seeds": 3, "wobble": [0.01, 0.05, 0.01, 0.01]}, (0.03, 0.13)),  # the price of pooling
    ],
    ids=["one seed", "seeds matter most", "seeds and sentences matter alike", "one recipe is erratic"],
)
def test_chance_differences_are_rejected_at_about_the_stated_level(recipes, luck, bounds):
    rng = np.random.default_rng(0)
    gains = [against_first(column(rng, [0] * recipes, **luck))[1].over["baseline"].difference for _ in range(800)]
    assert bounds[0] <= np.mean([gain.p_value <= 0.05 for gain in gains]) <= bounds[1]
    assert all((gain.p_value <= 0.05) == (gain.interval[0] * gain.interval[1] >= 0) for gain in gains)


def test_a_test_of_the_sentences_alone_would_take_a_lucky_seed_for_a_better_recipe():
    rng = np.random.default_rng(1)
    assert np.mean([difference(*column(rng, [0, 0], wobble=0.04)).p_value <= 0.05 for _ in range(100)]) > 0.5


@pytest.mark.parametrize("luck", [{"seeds": 1}, {"seeds": 2, "wobble": 0.03}], ids=["one seed", "two seeds"])
def test_the_correction_holds_the_level_over_a_column(luck):
    rng = np.random.default_rng(2)
    columns = [against_first(column(rng, [0] * 8, **luck)) for _ in range(300)]
    families = [[verdict.over["baseline"] for verdict in verdicts[1:]] for verdicts in columns]
    assert np.mean([any(gain.difference.p_value <= 0.05 for gain in family) for family in families]) > 0.1
    assert np.mean([any(gain.significant for gain in family) for family in families]) <= 0.07
    assert np.mean([any(not verdict.among_best for verdict in verdicts) for verdicts in columns]) <= 0.07


def test_recipes_from_different_baselines_share_no_variance():
    samples = column(np.random.default_rng(8), [0] * 6, seeds=2, wobble=0.01)
    across = judge(samples, [{}, {"baseline": 0}, {"baseline": 0}, {}, {"baseline": 3}, {"baseline": 3, "other": 1}])[5]
    assert across.over["other"].difference == difference(samples[5], samples[1])
    assert across.over["baseline"].difference == difference(samples[5], samples[3], pool(samples[3:]).variance)


@pytest.mark.parametrize("seeds", [1, 2, 3])
def test_a_real_difference_is_found_and_only_the_best_are_bold(seeds):
    rng, found = np.random.default_rng(3), []
    for _ in range(50):
        verdicts = against_first(column(rng, [0, 0, 0, 0.1, 0.1, 0.1], seeds, wobble=0.005 * (seeds > 1)))
        gains = [verdict.over["baseline"].significant for verdict in verdicts[3:]]
        found.append(all(gains) and not any(verdict.among_best for verdict in verdicts[:3]))
    assert np.mean(found) >= 0.9


def test_a_real_difference_passes_a_correction_for_hundreds_of_comparisons():
    verdicts = against_first(column(np.random.default_rng(4), [0] * 400 + [0.1]))
    assert verdicts[-1].over["baseline"].corrected_p < 0.001


def test_an_erratic_recipe_is_kept_out_of_the_others_variance():
    samples = column(np.random.default_rng(5), [0, 0.06, 0, 0, 0], seeds=3, wobble=[0.003] * 4 + [0.15])
    assert pool(samples).erratic == {samples[-1]}
    verdicts = against_first(samples)
    assert [verdict.over["baseline"].significant for verdict in verdicts[1:]] == [True, False, False, False]


def test_identical_recipes_have_p_1_and_are_all_bold():
    (sample,) = column(np.random.default_rng(6), [0], seeds=3, wobble=0.02)
    verdicts = against_first(resample([dict(enumerate(sample.statistics))] * 3, MEASURES["bleu"]))
    gains = [verdict.over["baseline"] for verdict in verdicts[1:]]
    assert {(gain.difference.delta, gain.difference.p_value, gain.corrected_p) for gain in gains} == {(0, 1, 1)}
    assert all(verdict.among_best for verdict in verdicts)


def test_where_only_seeds_vary_it_is_the_paired_t_test():
    scores = np.array([[30.1, 31.5, 29.8, 30.9], [29.0, 30.9, 29.5, 29.6]])
    one, other = (
        Sample((1, 2, 3, 4), own, np.repeat(own[:, None], 50, axis=1), np.full((4, LINES, 1), side))
        for side, own in enumerate(scores)
    )
    expected, found = stats.ttest_rel(*scores), difference(one, other)
    assert found.p_value == pytest.approx(expected.pvalue, rel=1e-3)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_a_recipe_with_fewer_seeds_meets_those_seeds_of_its_control_and_borrows_the_spread():
    baseline, whole, cut = column(np.random.default_rng(7), [0, 0, 0], seeds=3, wobble=0.03, inherited=0.05)
    verdict = against_first([baseline, whole, cut.only([2])])[2]
    gain, alone = verdict.over["baseline"].difference, difference(cut.only([2]), baseline)
    assert (gain.delta, verdict.spread) == (cut.scores[2] - baseline.scores[2], None)
    assert np.ptp(gain.interval) > 2 * np.ptp(alone.interval)


def test_holm():
    assert holm([0.04, 0.01, 0.5, 0.011]) == pytest.approx([0.08, 0.04, 0.5, 0.04])
    assert (holm([0.6, 0.7]), holm([])) == ([1, 1], [])


def test_totals_too_large_for_single_precision_stay_exact():
    line = np.array([[9, 9, 7, 5, 3, 1, 9, 8, 7, 6]]) * 1_000_003
    (sample,) = resample([{0: np.repeat(line, 50, axis=0)}], MEASURES["bleu"], 10)
    assert sample.resampled == pytest.approx(np.full((1, 10), bleu_of_totals(line.astype(float))), rel=1e-12)
