"""An error list from pairs of a clean and a noisy sentence."""

from collections import Counter
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache

import regex

from sturdymt_models.noise.editor import MAX_WORD_LENGTH
from sturdymt_models.noise.lexicon import Lexicon, fold
from sturdymt_models.noise.spelling import detach

MAX_WORDS = 1000
# Below this share of words that are the same or alike, two lines are not one sentence.
_RELATED = 0.3
# An error can hold digits, as "2day" does.
_ERROR = regex.compile(r"[\p{L}\p{M}\p{N}'\p{Pd}]+")


@dataclass
class Miner:
    """Counts the replacements of one word by one word. Memory grows with the vocabulary, and not with the text."""

    min_similarity: float
    alike: Counter[tuple[str, str]] = field(default_factory=Counter)
    clean_words: Counter[str] = field(default_factory=Counter)
    rewrites: int = 0
    lines: int = 0
    differing: int = 0
    too_long: int = 0
    unrelated: int = 0
    first_unrelated: int = 0

    def add(self, clean_line: str, noisy_line: str) -> None:
        self.lines += 1
        clean, noisy = _words(clean_line), _words(noisy_line)
        self.clean_words.update(clean)
        if clean == noisy:
            return
        if max(len(clean), len(noisy)) > MAX_WORDS:
            self.too_long += 1
            return
        self.differing += 1
        same, replaced = _align(clean, noisy)
        alike = [pair for pair in replaced if similarity(*pair) >= self.min_similarity]
        if same + len(alike) < _RELATED * min(len(clean), len(noisy)):
            self.unrelated += 1
            self.first_unrelated = self.first_unrelated or self.lines
            return
        misspelt = [(word, error) for word, error in alike if detach(word) and _ERROR.fullmatch(error)]
        self.alike.update(misspelt)
        self.rewrites += len(replaced) - len(misspelt)

    def lexicon(self, min_count: int, real_words: bool) -> Lexicon:
        """`real_words` keeps errors that are also words of the clean text, such as "there" for "their"."""
        # Correctors miss some errors, so a spelling is a real word only if it stays as often as it is corrected.
        corrected = Counter(error for _, error in self.alike.elements())
        frequent = (pair for pair, count in self.alike.items() if count >= min_count)
        return Lexicon(
            (word, error) for word, error in frequent if real_words or self.clean_words[error] < corrected[error]
        )


@lru_cache(maxsize=1 << 15)
def similarity(word: str, error: str) -> float:
    """The share of both words' letters that match, in order."""
    if max(len(word), len(error)) > MAX_WORD_LENGTH:
        return 0.0
    return SequenceMatcher(None, word, error).ratio()


def _align(clean: list[str], noisy: list[str]) -> tuple[int, list[tuple[str, str]]]:
    """How many words are the same, and the pairs that were replaced."""
    same = 0
    replaced: list[tuple[str, str]] = []
    for change, start, end, noisy_start, noisy_end in SequenceMatcher(None, clean, noisy).get_opcodes():
        if change == "equal":
            same += end - start
        # Where the lengths differ, words were merged or split: "alot" is no misspelling of "lot".
        elif end - start == noisy_end - noisy_start:
            replaced += zip(clean[start:end], noisy[noisy_start:noisy_end], strict=True)
    return same, replaced


def _words(line: str) -> list[str]:
    return list(filter(None, map(_word, line.split())))


@lru_cache(maxsize=1 << 15)
def _word(token: str) -> str:
    """In lower case and without attached punctuation, as a list holds it. Empty for marks alone."""
    parts = detach(token, protect=False)
    if parts is None:
        return ""
    # The # of a tag and the $ of a placeholder stay, so that neither passes for a word.
    return fold(parts[1] if detach(f"{parts[0]}a{parts[2]}") else token)
