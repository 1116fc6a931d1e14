"""Thresholds that make an audit pass or fail."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence

from sturdymt.auditing.scoring import COLUMNS, WITH_REFERENCES, Finding
from sturdymt.auditing.texts import Text
from sturdymt_models.errors import UserError, unknown

Limits = Mapping[str, float]


def check_limits(limits: Limits, texts: Sequence[Text], own_metrics: Collection[str]) -> None:
    """A threshold that nothing is held to must not pass."""
    for name, limit in limits.items():
        if name not in (*COLUMNS, *own_metrics):
            raise unknown("measure", name, [*COLUMNS, *own_metrics])
        able = [text for text in texts if text.references or name not in WITH_REFERENCES]
        if not able:
            raise UserError(f"A threshold on {name} needs references. Give --ref, or use consistency.")
        if name in ("retention", "consistency") and not any(text.clean for text in able):
            raise UserError(f"A threshold on {name} needs noisy text. Give --rates above 0.")
        if not math.isfinite(limit) or (name == "retention" and limit > 1):
            raise UserError(f"{limit:g} cannot be a threshold on {name}. For a retention of 80%, give 0.8.")
        if name in ("bleu", "chrf", "consistency") and 0 < limit < 1:
            raise UserError(f"{name} runs from 0 to 100, so {limit:g} would hold nothing back. Give {100 * limit:g}.")


def breaches(found: Sequence[Finding], least: Limits, most: Limits) -> Iterator[str]:
    """Over every text. With a preprocessor, it is the model behind it that counts."""
    for finding in (each for each in found if each.system == found[-1].system):
        for limits, sign, word in ((least, 1, "under"), (most, -1, "over")):
            for name, limit in limits.items():
                if name in finding.values and sign * finding.values[name] < sign * limit:
                    yield f"{finding.text.label}: {name} is {finding.values[name]:.4g}, {word} {limit:g}"
