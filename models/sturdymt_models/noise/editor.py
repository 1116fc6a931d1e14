"""Applies a noise kind to chosen tokens, and leaves every other character where it was."""

from collections.abc import Collection, Iterable
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sturdymt_models.noise.draws import Draws, detail
from sturdymt_models.noise.kinds import Misspell, Mixture, NoiseKind
from sturdymt_models.noise.spelling import detach, leans_on_space, only_marks
from sturdymt_models.noise.tokens import Tokens

MAX_WORD_LENGTH = 100
_CACHED_TOKENS = 1 << 15

Indices = NDArray[np.intp]
# (what stays before, the clean form, what stays after, how to misspell it)
Edit = tuple[str, str, str, Misspell]


class NoisyLine(NamedTuple):
    text: str
    originals: tuple[str, ...]
    """The clean form of each changed word, in source order: both words of a merge, and one for a split.

    They have no punctuation attached, unless it is the punctuation that was lost.
    """


class Edits(dict[str, Edit | None]):
    """Maps a token to what one kind can do to it, or to None.

    It is a dict that fills itself, because a hit then costs no Python call, and nearly every token is a hit.
    """

    def __init__(self, kind: NoiseKind, protect: bool) -> None:
        self.kind, self._protect = kind, protect

    def __missing__(self, token: str) -> Edit | None:
        if len(token) > MAX_WORD_LENGTH:
            return None
        if len(self) >= _CACHED_TOKENS:
            self.clear()
        kind, parts = self.kind, detach(token, self._protect)
        if kind.takes_marks and (parts or only_marks(token)):
            parts = "", token, ""
        elif kind.merges and leans_on_space(token):
            parts = None
        misspell = kind.prepare(parts[1]) if parts else None
        self[token] = edit = (*parts, misspell) if parts and misspell else None
        return edit

    def exist(self, tokens: Collection[str]) -> NDArray[np.bool_]:
        return np.fromiter(map(self.__getitem__, tokens), np.bool_, len(tokens))


class Editor:
    """For one kind that needs to see only the token. `Mixer` takes the other cases."""

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture
        self.edits = [Edits(kind, mixture.protect) for kind in mixture.kinds]

    def changeable(self, tokens: Tokens, draws: Draws) -> Indices:
        """For each word that can change, the token whose being chosen changes it."""
        return np.flatnonzero(self.edits[0].exist(tokens.strings()) & self._exposed(tokens))

    def apply(self, tokens: Tokens, draws: Draws, chosen: NDArray[np.bool_]) -> list[NoisyLine]:
        """Change each chosen token that can change."""
        indices = np.flatnonzero(chosen & self._exposed(tokens))
        edits = map(self.edits[0].__getitem__, tokens.strings_at(indices))
        return rewrite(tokens, draws, indices, tokens.ends[indices], edits)

    def _exposed(self, tokens: Tokens) -> NDArray[np.bool_]:
        return tokens.outside_markup() if self.mixture.protect else np.ones(len(tokens.starts), np.bool_)


def rewrite(
    tokens: Tokens, draws: Draws, indices: Indices, ends: Indices, edits: Iterable[Edit | None]
) -> list[NoisyLine]:
    """The lines, with the text from the start of each of these tokens to its entry in `ends` edited."""
    text, done = tokens.text, 0
    pieces: list[str] = []
    words: list[str] = []
    changed: list[int] = []
    columns = (column.tolist() for column in (indices, tokens.starts[indices], ends, detail(draws[indices])))
    for index, start, end, draw, edit in zip(*columns, edits, strict=True):
        if edit:
            before, word, after, misspell = edit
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
