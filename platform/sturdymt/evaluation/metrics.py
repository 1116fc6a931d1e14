"""BLEU and chrF from sacreBLEU, with the per-sentence statistics that resampling needs."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from sacrebleu import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from sturdymt_models.errors import UserError

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Scores:
    bleu: float
    chrf: float
    signature: str
    # (lines, 10): hypothesis length, reference length, matched n-grams of orders 1-4, all n-grams of orders 1-4
    bleu_statistics: Counts = field(repr=False)
    # (lines, 18): for each order 1-6, the hypothesis's, the reference's and the matched character n-grams
    chrf_statistics: Counts = field(repr=False)


class Scorer:
    """Scores any number of systems on one test set. `references` holds one sequence of lines for each reference set.

    Text is composed to NFC first. Nothing else differs from sacreBLEU's defaults.
    """

    def __init__(self, references: Sequence[Sequence[str]], lang: str | None = None) -> None:
        if any(isinstance(lines, str) for lines in references):
            raise TypeError("references must hold one sequence of lines for each reference set: pass [lines]")
        counts = [len(lines) for lines in references]
        if len(set(counts)) > 1:
            raise UserError(f"The references have different line counts: {', '.join(map(str, counts))}. Align them.")
        if not any(counts):
            raise UserError("There are no lines to score. Give a reference with at least one line.")
        self._lines = counts[0]
        composed = [_composed(lines) for lines in references]
        bleu, chrf = _bleu(composed, lang), CHRF(references=composed)
        self._bleu, self._chrf = _CachedMetric(bleu), _CachedMetric(chrf)
        self.signature = f"BLEU|{bleu.get_signature()} chrF2|{chrf.get_signature()}"

    def score(self, hypotheses: Sequence[str]) -> Scores:
        if len(hypotheses) != self._lines:
            raise UserError(
                f"The line counts differ: the translation has {len(hypotheses)} and the reference has {self._lines}. "
                "Give one translation for each reference line."
            )
        composed = _composed(hypotheses)
        bleu, bleu_statistics = self._bleu.score(composed)
        chrf, chrf_statistics = self._chrf.score(composed)
        return Scores(bleu, chrf, self.signature, bleu_statistics, chrf_statistics)


class _CachedMetric:
    """Counts each (line number, hypothesis) once: across a noise grid, many translations stay the same.

    sacreBLEU has no public way to per-sentence statistics, so all use of its private methods is here.
    """

    def __init__(self, metric: Metric) -> None:
        self._metric = metric
        self._references = metric._ref_cache
        self._seen: dict[tuple[int, str], list[int]] = {}

    def score(self, hypotheses: Sequence[str]) -> tuple[float, Counts]:
        statistics = np.array([self._count(*line) for line in enumerate(hypotheses)], dtype=np.int64)
        return float(self._metric._compute_score_from_stats(statistics.sum(axis=0).tolist()).score), statistics

    def _count(self, number: int, hypothesis: str) -> list[int]:
        if (number, hypothesis) not in self._seen:
            assert self._references is not None
            segment = self._metric._preprocess_segment(hypothesis)
            self._seen[number, hypothesis] = self._metric._compute_segment_statistics(segment, self._references[number])
        return self._seen[number, hypothesis]


def _composed(lines: Sequence[str]) -> list[str]:
    # White space needs no cleaning: both metrics already ignore its kind and amount.
    return [unicodedata.normalize("NFC", line) for line in lines]


def _bleu(references: Sequence[Sequence[str]], lang: str | None) -> BLEU:
    # A language selects 13a, zh or MeCab, never one of the tokenisers that download a model.
    language = re.split(r"[-_]", lang or "")[0].lower()
    try:
        return BLEU(trg_lang=language, references=references)
    except RuntimeError as error:
        if language not in ("ja", "ko"):
            raise
        raise UserError(
            f"BLEU for {language!r} needs the MeCab tokeniser. Install it with: pip install 'sacrebleu[{language}]'"
        ) from error


def bleu_of_totals(totals: Floats) -> Floats:
    """sacreBLEU's BLEU for many corpora at once. Each row of `totals` is one corpus's summed `bleu_statistics`."""
    length, reference_length, matched, ngrams = totals[:, 0], totals[:, 1], totals[:, 2:6], totals[:, 6:]
    # Exponential smoothing: the k-th order without a match counts as 1 / 2^k matches.
    smoothed = np.where(matched > 0, matched, 0.5 ** np.cumsum(matched == 0, axis=1))
    log_precision = np.log(smoothed / np.maximum(ngrams, 1)).mean(axis=1)
    log_brevity = np.minimum(0, 1 - reference_length / np.maximum(length, 1))
    return np.where(matched.any(axis=1) & ngrams.all(axis=1), 100 * np.exp(log_brevity + log_precision), 0)


def chrf_of_totals(totals: Floats) -> Floats:
    """sacreBLEU's chrF for many corpora at once. Each row of `totals` is one corpus's summed `chrf_statistics`."""
    hypothesis, reference, matched = totals[:, 0::3], totals[:, 1::3], totals[:, 2::3]
    orders = np.maximum(((hypothesis > 0) & (reference > 0)).sum(axis=1), 1)
    precision = (matched / np.maximum(hypothesis, 1)).sum(axis=1) / orders
    recall = (matched / np.maximum(reference, 1)).sum(axis=1) / orders
    weight = CHRF.BETA**2
    return 100 * (1 + weight) * precision * recall / np.where(recall > 0, weight * precision + recall, 1)


def consistency_statistics(outputs: Sequence[str], others: Sequence[str], lang: str | None) -> Counts:
    """[lines, 20]: the `bleu_statistics` of each against the other."""
    there = _CachedMetric(_bleu([_composed(others)], lang)).score(_composed(outputs))[1]
    # The matches are the same both ways.
    ngrams = np.maximum(there[:, 1:2] - np.arange(4), 0)
    return np.hstack([there, there[:, 1::-1], there[:, 2:6], ngrams])


def consistency_of_totals(totals: Floats) -> Floats:
    """The harmonic mean of two outputs' BLEU against each other. A row holds both ways' `bleu_statistics`."""
    one, other = bleu_of_totals(totals[:, :10]), bleu_of_totals(totals[:, 10:])
    return 2 * one * other / np.maximum(one + other, 1e-9)


@dataclass(frozen=True)
class Measure:
    label: str
    columns: slice  # its part of a line's `bleu_statistics` followed by its `chrf_statistics`
    of_totals: Callable[[Floats], Floats]


MEAN = Measure("mean", slice(None), lambda totals: totals[:, 0] / totals[:, 1])
MEASURES = {
    "bleu": Measure("BLEU", slice(0, 10), bleu_of_totals),
    "chrf": Measure("chrF", slice(10, 28), chrf_of_totals),
}
