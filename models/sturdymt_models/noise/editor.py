"""Applies a noise kind to chosen tokens, and leaves every other character where it was."""

from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sturdymt_models.noise.draws import Draws, detail
from sturdymt_models.noise.kinds import Misspell, NoiseKind
from sturdymt_models.noise.spelling import detach
from sturdymt_models.noise.tokens import Tokens

MAX_WORD_LENGTH = 100
_CACHED_TOKENS = 1 << 15


class NoisyLine(NamedTuple):
    text: str
    originals: tuple[str, ...]
    """The clean forms of the changed words, in source order, without attached punctuation."""


class Editor(dict[str, tuple[str, str, str, Misspell] | None]):
    """Maps a token to (before, word, after, misspell), or to None if it cannot change.

    It is a dict that fills itself, because a hit then costs no Python call, and nearly every token is a hit.
    """

    def __init__(self, kind: NoiseKind) -> None:
        self.kind = kind

    def __missing__(self, token: str) -> tuple[str, str, str, Misspell] | None:
        if len(token) > MAX_WORD_LENGTH:
            return None
        if len(self) >= _CACHED_TOKENS:
            self.clear()
        parts = detach(token)
        misspell = self.kind.prepare(parts[1]) if parts else None
        self[token] = entry = (*parts, misspell) if parts and misspell else None
        return entry

    def changeable(self, tokens: Tokens) -> NDArray[np.bool_]:
        entries = map(self.__getitem__, tokens.strings())
        return np.fromiter(entries, np.bool_, len(tokens.starts)) & tokens.outside_markup()

    def apply(self, tokens: Tokens, draws: Draws, chosen: NDArray[np.bool_]) -> list[NoisyLine]:
        """Change each chosen token that can change."""
        indices = np.flatnonzero(chosen & tokens.outside_markup())
        text, done = tokens.text, 0
        pieces: list[str] = []
        words: list[str] = []
        changed: list[int] = []
        columns = (indices, tokens.starts[indices], tokens.ends[indices], detail(draws[indices]))
        for index, start, end, draw in zip(*(column.tolist() for column in columns), strict=True):
            if entry := self[text[start:end]]:
                before, word, after, misspell = entry
                pieces.append(f"{text[done:start]}{before}{misspell(draw)}{after}")
                words.append(word)
                changed.append(index)
                done = end
        pieces.append(text[done:])
        clean = tuple(words)
        originals = [clean[a:b] for a, b in pairwise(np.searchsorted(changed, tokens.bounds).tolist())]
        rows = zip("".join(pieces).split("\n"), originals, strict=True)
        # NoisyLine's own constructor is a Python function, and takes three times as long.
        return list(map(tuple.__new__, repeat(NoisyLine), rows))
