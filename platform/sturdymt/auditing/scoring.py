"""An audit's findings: for each system and text, the scores and the faults."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from sturdymt.auditing.faults import FAULTS, expected_lengths, faults
from sturdymt.auditing.texts import Lines, Text
from sturdymt.evaluation.bootstrap import resample
from sturdymt.evaluation.metrics import MEASURES, Floats, Scorer, Scores, consistency_of_totals, consistency_statistics
from sturdymt.evaluation.own_metrics import Metric, sentence_scores
from sturdymt.evaluation.significance import interval, paired_bootstrap

MODEL, PREPROCESSED = "model", "preprocessed"
WITH_REFERENCES = ("bleu", "chrf", "retention")
COLUMNS = (*WITH_REFERENCES, "consistency", *FAULTS)


@dataclass(frozen=True, eq=False)
class Finding:
    system: str
    text: Text
    outputs: Lines
    of_clean: Lines  # the outputs for the same lines without noise
    values: dict[str, float]  # of COLUMNS and the user's metrics, and their statistics
    faults: list[list[str]]  # by line
    harm: Floats  # by line: the chrF that noise cost, against the reference or else against the clean output

    @property
    def columns(self) -> dict[str, Any]:
        where = {"noise": self.text.noise, "rate": self.text.rate, "achieved_rate": self.text.achieved_rate}
        return {"system": self.system, **where, "lines": len(self.outputs), **self.values}


def findings(
    texts: Sequence[Text], outputs: Mapping[tuple[str, Text], Lines], lang: str, metrics: Mapping[str, Metric]
) -> tuple[list[Finding], str]:
    """And sacreBLEU's signature."""

    @cache
    def scorer(clean: Text, system: str | None) -> Scorer:
        return Scorer([outputs[system, clean]] if system else clean.references, lang)

    @cache
    def scores(system: str, text: Text) -> Scores:
        return scorer(text.clean or text, None if text.references else system).score(outputs[system, text])

    def finding(system: str, text: Text) -> Finding:
        clean, own = text.clean or text, outputs[system, text]
        of_clean, references = outputs[system, clean], text.references[0] if text.references else None
        now, was, values = scores(system, text), scores(system, clean), dict[str, float]()
        if references:
            low, high = interval(resample([{0: now.bleu_statistics}], MEASURES["bleu"])[0])
            values |= {"bleu": now.bleu, "bleu_low": low, "bleu_high": high, "chrf": now.chrf}
            values |= {"retention": now.bleu / was.bleu if was.bleu else 0.0} if text.clean else {}
            if system == PREPROCESSED:
                gain = paired_bootstrap(now, scores(MODEL, text)).bleu
                values |= {"bleu_gain": gain.delta, "bleu_gain_p": gain.p_value}
        if text.clean:
            totals = consistency_statistics(own, of_clean, lang).sum(axis=0, dtype=np.float64)
            values["consistency"] = float(consistency_of_totals(totals[None])[0])
        expected = expected_lengths(clean.sources, of_clean, references)
        found = [
            [*faults(*line)] for line in zip(text.sources, own, references or [""] * len(own), expected, strict=True)
        ]
        counts = Counter(fault for line in found for fault in line)
        values |= {fault: counts[fault] for fault in FAULTS}
        for name, metric in metrics.items():
            values[name] = float(sentence_scores(name, metric, clean.sources, own, references).mean())
        return Finding(system, text, own, of_clean, values, found, _chrf(was) - _chrf(now))

    found = [finding(system, text) for system, text in outputs]
    return found, scores(MODEL, texts[0]).signature


def _chrf(scores: Scores) -> Floats:
    return MEASURES["chrf"].of_totals(scores.chrf_statistics.astype(np.float64))
