"""An error list, and its split into errors that training may see and errors that it may not."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from zlib import crc32

from sturdymt_models.errors import UserError
from sturdymt_models.noise.spelling import detach
from sturdymt_models.text import normalise


class Lexicon:
    """The wrong spellings of each word, in lower case. Its length is the number of words."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        merged = defaultdict(set)
        for word, error in pairs:
            if (head := fold(word)) != (variant := fold(error)):
                merged[head].add(variant)
        self._variants = {word: tuple(sorted(merged[word])) for word in sorted(merged)}

    @classmethod
    def parse(cls, lines: Iterable[str]) -> "Lexicon":
        """Read lines of the form `word variant variant ...`. Blank lines are skipped."""
        pairs: list[tuple[str, str]] = []
        for number, line in enumerate(lines, start=1):
            fields = line.split()
            if len(fields) == 1:
                raise UserError(
                    f"Line {number} of the error list has no variant for {fields[0][:40]!r}. "
                    "Write each line as `word variant variant ...`, with spaces or tabs between them."
                )
            pairs.extend((fields[0], variant) for variant in fields[1:])
        return cls(pairs)

    def __len__(self) -> int:
        return len(self._variants)

    def lines(self) -> Iterator[str]:
        return (" ".join((word, *variants)) for word, variants in self._variants.items())

    def pairs(self) -> Iterator[tuple[str, str]]:
        return ((word, variant) for word, variants in self._variants.items() for variant in variants)

    def variants(self, word: str) -> tuple[str, ...]:
        """The errors for a word, whatever its case, Unicode form or attached punctuation."""
        return self._variants.get(head_word(word) or fold(word), ())

    def split(self, text: Iterable[str]) -> tuple["Lexicon", "Lexicon"]:
        """(seen, unseen): no word-error pair is on both sides, and each covers the same share of `text`.

        A word with several errors gives some to each side. The others are dealt out, the most frequent first, to the
        side that covers less so far. A random split would often leave one side short of the highest test rate.
        """
        # Full case folding, so that "daß" and "dass" cannot carry one error to both sides.
        errors = defaultdict(set)
        for word, variant in self.pairs():
            errors[word.casefold()].add(variant.casefold())
        cached = lru_cache(maxsize=1 << 15)(head_word)
        heads = (cached(token) for line in text for token in line.split())
        counts = Counter(head.casefold() for head in heads if head in self._variants)

        side_of = {}
        covered, dealt = [0, 0], [0, 0]
        for word in sorted(errors, key=lambda word: (-counts[word], word)):
            # The order of a hash, since that of the alphabet would sort errors by their type.
            shuffled = sorted(errors[word], key=lambda error: (crc32(f"{word} {error}".encode()), error))
            alone = len(shuffled) == 1 and counts[word] > 0
            first = int(covered[1] < covered[0] if alone else dealt[1] < dealt[0])
            covered[first] += counts[word] * alone
            for turn, error in enumerate(shuffled, start=first):
                side_of[word, error] = turn % 2
                dealt[turn % 2] += 1

        sides: tuple[list[tuple[str, str]], ...] = ([], [])
        for word, variant in self.pairs():
            sides[side_of[word.casefold(), variant.casefold()]].append((word, variant))
        return Lexicon(sides[0]), Lexicon(sides[1])


def fold(word: str) -> str:
    # Not casefold, which would make "strasse" the same as "straße", and so no error.
    return normalise(word.lower()).replace("’", "'")


def head_word(token: str) -> str:
    parts = detach(token)
    return fold(parts[1]) if parts else ""
