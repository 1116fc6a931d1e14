"""Draws one kind for each token, among those that can change it where it stands."""

from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from sturdymt_models.noise.draws import Draws, fraction
from sturdymt_models.noise.editor import Edit, Editor, Indices, NoisyLine, rewrite
from sturdymt_models.noise.kinds import Mixture, erase
from sturdymt_models.noise.tokens import Tokens

# Bit k is set if the mixture's kind k can change the token.
Able = NDArray[np.int64]
# (those bits, the same for the start of a line, each kind's edit)
_Entry = tuple[int, int, list[Edit | None]]
# A token that does not merge draws again, among the other kinds.
_WHICH_KIND, _WHETHER_TO_MERGE = 1, 2


class Mixer(Editor[_Entry]):
    """No draw here depends on which tokens are chosen, so a higher rate only adds changes."""

    def __init__(self, mixture: Mixture) -> None:
        super().__init__(mixture)
        self._erases = any(kind.erases for kind in mixture.kinds)
        self._merge = next((number for number, kind in enumerate(mixture.kinds) if kind.merges), None)

    def _entry(self, edits: list[Edit | None]) -> _Entry:
        able = first = 0
        for number, edit in enumerate(edits):
            if edit:
                able |= 1 << number
                first |= (edit[3] is not erase) << number
        return able, first, edits

    def changeable(self, tokens: Tokens, draws: Draws) -> Indices:
        able, merged = self._survey(tokens, draws)
        return np.concatenate([np.flatnonzero(able), merged])

    def apply(self, tokens: Tokens, draws: Draws, chosen: NDArray[np.bool_]) -> list[NoisyLine]:
        able, merged = self._survey(tokens, draws)
        merged = merged[chosen[merged]]
        able[~chosen] = 0
        able[merged + 1] = able[merged]
        ends = tokens.ends.copy()
        ends[merged] += 1
        indices = np.flatnonzero(able)
        kinds = self._draw_kinds(able[indices], draws[indices], _WHICH_KIND).tolist()
        edits = (self[token][2][kind] for token, kind in zip(tokens.strings_at(indices), kinds, strict=True))
        return rewrite(tokens, draws, indices, ends[indices], edits)

    def _survey(self, tokens: Tokens, draws: Draws) -> tuple[Able, Indices]:
        """What can happen to each token, and the tokens that lose the space after them if they are chosen."""
        entries = list(map(self.__getitem__, tokens.strings()))
        able = np.fromiter(map(itemgetter(0), entries), np.int64, len(entries))
        if self._erases:
            firsts = tokens.bounds[tokens.bounds < len(entries)]
            able[firsts] = [entries[first][1] for first in firsts.tolist()]
        able *= self._exposed(tokens)
        if self._merge is None:
            return able, np.empty(0, np.intp)

        bit = 1 << self._merge
        pairs = np.flatnonzero(tokens.one_space_apart() & (able[:-1] & able[1:] & bit > 0))
        wanted = pairs[self._draw_kinds(able[pairs], draws[pairs], _WHETHER_TO_MERGE) == self._merge]
        merged = _without_overlap(wanted)
        able &= ~bit
        # The second word's fate follows the first's, so each word is in one change at most and is counted once.
        able[merged], able[merged + 1] = bit, 0
        return able, merged

    def _draw_kinds(self, able: Able, draws: Draws, purpose: int) -> Indices:
        kinds = np.arange(len(self.mixture.kinds))[:, None]
        up_to = np.cumsum((able >> kinds & 1) * np.array(self.mixture.weights)[:, None], axis=0)  # [kinds, tokens]
        return (up_to <= fraction(draws, purpose) * up_to[-1]).sum(axis=0)


def _without_overlap(firsts: Indices) -> Indices:
    """Of each run of consecutive tokens, the first, the third and so on."""
    run_starts = np.maximum.accumulate(np.where(np.diff(firsts, prepend=-2) > 1, firsts, 0))
    return firsts[(firsts - run_starts) % 2 == 0]
