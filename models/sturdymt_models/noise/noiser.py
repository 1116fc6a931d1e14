"""Which words change: a share of a corpus's words, or one word in a share of its sentences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from sturdymt_models.errors import UserError
from sturdymt_models.noise.draws import RANKS, Draws, LineNumbers, fraction, line_draws, rank, token_draws
from sturdymt_models.noise.editor import Editor, NoisyLine
from sturdymt_models.noise.kinds import Mixture
from sturdymt_models.noise.mixer import Mixer
from sturdymt_models.noise.tokens import Tokens, count_words
from sturdymt_models.text import chunks

__all__ = ["Noiser", "NoisyLine", "WordNoiser", "check_share", "count_words", "sentence_noiser", "word_noiser"]

_BATCH_CHARACTERS = 1 << 16


class Noiser(Protocol):
    def __call__(self, lines: Sequence[str], numbers: LineNumbers, epoch: int = 0) -> list[NoisyLine]:
        """Noise each line, given its 0-based number in its corpus. No line's result depends on the others."""
        ...


@dataclass
class _RuleNoiser:
    editor: Editor
    seed: int

    def __call__(self, lines: Sequence[str], numbers: LineNumbers, epoch: int = 0) -> list[NoisyLine]:
        if len(lines) != len(numbers):
            raise ValueError(f"Got {len(lines)} lines and {len(numbers)} line numbers.")
        if len(lines) == 0:
            return []
        tokens, by_line, by_token = self._draw(lines, numbers, epoch)
        return self.editor.apply(tokens, by_token, self._choose(tokens, by_line, by_token))

    def _draw(self, lines: Sequence[str], numbers: LineNumbers, epoch: int) -> tuple[Tokens, Draws, Draws]:
        tokens = Tokens(lines, self.editor.mixture.lang, self.editor.mixture.width)
        by_line = line_draws(self.seed, epoch, numbers)
        return tokens, by_line, token_draws(by_line, tokens.bounds)

    def _choose(self, tokens: Tokens, by_line: Draws, by_token: Draws) -> NDArray[np.bool_]:
        raise NotImplementedError


@dataclass
class WordNoiser(_RuleNoiser):
    """Changes each word whose rank is below one threshold. The counts describe the corpus that it was fitted to."""

    threshold: int = 0
    lines: int = 0
    words: int = 0
    changeable: int = 0
    varied: bool = False  # each line has its own threshold, from 0 to twice the corpus's

    def fit(self, lines: Iterable[str], rate: float) -> None:
        # A histogram of ranks has a fixed size, and places the threshold to within one word in a million.
        histogram = np.zeros(RANKS, np.int64)
        self.lines = self.words = 0
        for batch in chunks(lines, characters=_BATCH_CHARACTERS):
            tokens, _, draws = self._draw(batch, np.arange(self.lines, self.lines + len(batch)), epoch=0)
            np.add.at(histogram, rank(draws[self.editor.changeable(tokens, draws)]), 1)
            self.lines += len(batch)
            self.words += tokens.word_count()
        up_to = np.cumsum(histogram, out=histogram)
        self.changeable = int(up_to[-1])
        wanted = round(rate * self.words)
        if rate == 0 or self.words == 0:
            self.threshold = 0
        elif rate * self.words >= self.changeable:
            self.threshold = RANKS
        else:
            # Every threshold in a gap between ranks suits epoch 0. Take the one that suits the other epochs best.
            low, high = (int(np.searchsorted(up_to, count)) for count in (wanted, wanted + 1))
            expected = round(RANKS * rate * self.words / self.changeable)
            self.threshold = max(min(expected, high), low + 1 if wanted else 0)

    def _choose(self, tokens: Tokens, by_line: Draws, by_token: Draws) -> NDArray[np.bool_]:
        if not self.varied:
            return rank(by_token) < self.threshold
        reach = min(self.threshold, RANKS - self.threshold)
        own = self.threshold + reach * (2 * fraction(by_line, 0) - 1)
        return rank(by_token) < np.repeat(own, np.diff(tokens.bounds))


@dataclass
class _SentenceNoiser(_RuleNoiser):
    share: float

    def _choose(self, tokens: Tokens, by_line: Draws, by_token: Draws) -> NDArray[np.bool_]:
        line = np.repeat(np.arange(len(by_line)), np.diff(tokens.bounds))
        candidates = self.editor.changeable(tokens, by_token)
        candidates = candidates[(rank(by_line) < self.share * RANKS)[line[candidates]]]
        # The candidate with the lowest draw in each line, which is a uniform choice.
        candidates = candidates[np.argsort(by_token[candidates])]
        chosen = np.zeros(len(by_token), np.bool_)
        chosen[candidates[np.unique(line[candidates], return_index=True)[1]]] = True
        return chosen


def word_noiser(kind: Mixture, lines: Iterable[str], rate: float, seed: int) -> WordNoiser:
    """Change `rate` of the words of the corpus `lines`: exactly in epoch 0, and in expectation in the others."""
    check_share("noise rate", rate)
    noiser = WordNoiser(_editor(kind), seed)
    noiser.fit(lines, rate)
    return noiser


def sentence_noiser(kind: Mixture, share: float, seed: int) -> Noiser:
    """The training noise of Passban et al.: a sentence is picked with probability `share`, and one word changes."""
    check_share("share of noisy sentences", share)
    return _SentenceNoiser(_editor(kind), seed, share)


def _editor(mixture: Mixture) -> Editor:
    first, *others = mixture.kinds
    return Mixer(mixture) if others or first.erases or first.merges else Editor(mixture)


def check_share(what: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise UserError(f"The {what} must be from 0 to 1, not {value:g}. For 10%, give 0.1.")
