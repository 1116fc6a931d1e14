"""Noise like that of an example pair. z alone steers the amount of noise far better than its type."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sturdymt_models.noise.draws import Draws, token_draws
from sturdymt_models.noise.learned.edits import Edit, edits
from sturdymt_models.noise.learned.noiser import Generator
from sturdymt_models.noise.learned.units import units

DRAFTS = 4


@dataclass(frozen=True)
class Likeness:
    """Of several drafts of a sentence, it keeps the edits whose type the example has."""

    generator: Generator
    example: tuple[str, str]

    def __call__(self, lines: Sequence[str], draws: Draws, intensity: float, protect: bool) -> list[str]:
        types, each = (
            {edit.type for edit in edits(*self.example)},
            token_draws(draws, DRAFTS * np.arange(len(lines) + 1)),
        )
        drafts = self.generator([line for line in lines for _ in range(DRAFTS)], each, intensity, protect)
        return [
            _edited(
                line,
                [e for draft in drafts[DRAFTS * n : DRAFTS * (n + 1)] for e in edits(line, draft) if e.type in types],
            )
            for n, line in enumerate(lines)
        ]


def _edited(line: str, wanted: list[Edit]) -> str:
    """Where two edits meet, the first wins."""
    parts, taken = [*units(line), ""], set[int]()
    for edit in wanted:
        if taken.isdisjoint(places := range(edit.place, edit.place + max(len(edit.old), 1))):
            taken.update(places)
            kept = "" if edit.old else parts[edit.place]
            parts[places.start : places.stop] = ["".join(edit.new) + kept, *[""] * (len(places) - 1)]
    return " ".join("".join(parts).split())
