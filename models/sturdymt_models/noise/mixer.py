"""Draws one kind for each token, among those that can change it where it stands."""

import numpy as np
from numpy.typing import NDArray

from sturdymt_models.noise.draws import Draws, fraction
from sturdymt_models.noise.editor import Editor, Indices, NoisyLine, rewrite
from sturdymt_models.noise.kinds import Mixture, erase
from sturdymt_models.noise.tokens import Tokens

_NO_KIND = -1
Words = NDArray[np.object_]  # every token's text


class Mixer(Editor):
    """A token's kind does not depend on which tokens are chosen, so a higher rate only adds changes.

    Preparing a word is the slow step, so a kind is asked about a token only when the answer matters.
    """

    def __init__(self, mixture: Mixture) -> None:
        super().__init__(mixture)
        self._merge = next((number for number, kind in enumerate(mixture.kinds) if kind.merges), None)

    def changeable(self, tokens: Tokens, draws: Draws) -> Indices:
        words, left = _words(tokens), self._exposed(tokens)
        merged = self._merged(tokens, words, draws)
        # The second word's fate follows the first's, so each word is in one change at most and is counted once.
        left[merged] = left[merged + 1] = False
        found = [merged, merged]
        for number in range(len(self.edits)):
            if number != self._merge:
                asked = np.flatnonzero(left)
                found.append(asked[self._can(number, tokens, words, asked)])
                left[found[-1]] = False
        return np.concatenate(found)

    def apply(self, tokens: Tokens, draws: Draws, chosen: NDArray[np.bool_]) -> list[NoisyLine]:
        words, alone, ends = _words(tokens), chosen & self._exposed(tokens), tokens.ends.copy()
        merged = self._merged(tokens, words, draws)
        alone[merged] = alone[merged + 1] = False
        kinds = np.full(len(words), _NO_KIND)
        kinds[alone] = self._draw_kinds(tokens, words, draws, np.flatnonzero(alone), merging=False)
        if len(merged := merged[chosen[merged]]):
            kinds[merged] = kinds[merged + 1] = self._merge
            ends[merged] += 1
        indices = np.flatnonzero(kinds != _NO_KIND)
        edits = (self.edits[kind][word] for kind, word in zip(kinds[indices].tolist(), words[indices], strict=True))
        return rewrite(tokens, draws, indices, ends[indices], edits)

    def _merged(self, tokens: Tokens, words: Words, draws: Draws) -> Indices:
        """The tokens that lose the space after them if they are chosen."""
        if self._merge is None:
            return np.empty(0, np.intp)
        willing = self.edits[self._merge].exist(words) & self._exposed(tokens)
        pairs = np.flatnonzero(tokens.one_space_apart() & willing[:-1] & willing[1:])
        wanted = pairs[self._draw_kinds(tokens, words, draws, pairs, merging=True) == self._merge]
        # Of each run of consecutive tokens, the first, the third and so on.
        run_starts = np.maximum.accumulate(np.where(np.diff(wanted, prepend=-2) > 1, wanted, 0))
        return wanted[(wanted - run_starts) % 2 == 0]

    def _draw_kinds(self, tokens: Tokens, words: Words, draws: Draws, indices: Indices, merging: bool) -> Indices:
        """A token whose kind cannot change it draws again, among the kinds that it has not tried."""
        weights = np.repeat(np.array(self.mixture.weights)[:, None], len(indices), axis=1)  # [kinds, tokens]
        if self._merge is not None and not merging:
            weights[self._merge] = 0
        kinds, left = np.full(len(indices), _NO_KIND), np.arange(len(indices))
        for attempt in range(len(weights)):
            if not len(left):
                break
            up_to = weights[:, left].cumsum(axis=0)
            drawn = (up_to <= fraction(draws[indices[left]], 2 * attempt + merging) * up_to[-1]).sum(axis=0)
            for number in range(len(weights)):
                asked = left[drawn == number]
                weights[number, asked] = 0
                kinds[asked[self._can(number, tokens, words, indices[asked])]] = number
            left = left[kinds[left] == _NO_KIND]
        return kinds

    def _can(self, number: int, tokens: Tokens, words: Words, indices: Indices) -> NDArray[np.bool_]:
        edits = self.edits[number]
        can = edits.exist(words[indices])
        if edits.kind.erases:
            for place in np.flatnonzero(can & np.isin(indices, tokens.bounds)).tolist():
                can[place] = (edit := edits[words[indices[place]]]) is not None and edit[3] is not erase
        return can


def _words(tokens: Tokens) -> Words:
    return np.fromiter(tokens.strings(), np.object_, len(tokens.starts))
