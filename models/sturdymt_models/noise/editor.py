"""Applies a noise kind to chosen tokens, and leaves every other character where it was."""

from collections.abc import Iterable
from itertools import pairwise, repeat
from typing import NamedTuple, TypeVar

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
Entry = TypeVar("Entry")


class NoisyLine(NamedTuple):
    text: str
    originals: tuple[str, ...]
    """The clean form of each changed word, in source order: both words of a merge, and one for a split.

    They have no punctuation attached, unless it is the punctuation that was lost.
    """


class Editor(dict[str, Entry]):
    """Maps a token to what can be done to it.

    It is a dict that fills itself, because a hit then costs no Python call, and nearly every token is a hit.
    """

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture

    def __missing__(self, token: str) -> Entry:
        if len(token) > MAX_WORD_LENGTH:
            return self._entry([None] * len(self.mixture.kinds))
        if len(self) >= _CACHED_TOKENS:
            self.clear()
        parts = detach(token, self.mixture.protect)
        self[token] = entry = self._entry([_edit(kind, token, parts) for kind in self.mixture.kinds])
        return entry

    def _entry(self, edits: list[Edit | None]) -> Entry:
        raise NotImplementedError

    def changeable(self, tokens: Tokens, draws: Draws) -> Indices:
        """For each word that can change, the token whose being chosen changes it."""
        raise NotImplementedError

    def apply(self, tokens: Tokens, draws: Draws, chosen: NDArray[np.bool_]) -> list[NoisyLine]:
        """Change each chosen token that can change."""
        raise NotImplementedError

    def _exposed(self, tokens: Tokens) -> NDArray[np.bool_]:
        return tokens.outside_markup() if self.mixture.protect else np.ones(len(tokens.starts), np.bool_)


class PlainEditor(Editor[Edit | None]):
    """For one kind that needs to see only the token. It never looks at those that were not chosen."""

    def _entry(self, edits: list[Edit | None]) -> Edit | None:
        return edits[0]

    def changeable(self, tokens: Tokens, draws: Draws) -> Indices:
        entries = map(self.__getitem__, tokens.strings())
        return np.flatnonzero(np.fromiter(entries, np.bool_, len(tokens.starts)) & self._exposed(tokens))

    def apply(self, tokens: Tokens, draws: Draws, chosen: NDArray[np.bool_]) -> list[NoisyLine]:
        indices = np.flatnonzero(chosen & self._exposed(tokens))
        return rewrite(tokens, draws, indices, tokens.ends[indices], map(self.__getitem__, tokens.strings_at(indices)))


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


def _edit(kind: NoiseKind, token: str, parts: tuple[str, str, str] | None) -> Edit | None:
    if kind.takes_marks and (parts or only_marks(token)):
        parts = "", token, ""
    elif kind.merges and leans_on_space(token):
        return None
    misspell = kind.prepare(parts[1]) if parts else None
    return (*parts, misspell) if parts and misspell else None
