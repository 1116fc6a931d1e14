"""Word counts, which is all that a vocabulary is learnt from. They take little memory, whatever the corpus's size."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain

from sturdymt_models.text import chunks, normalise

MOST_WORDS = 1_000_000


def count_words(lines: Iterable[str], split: Callable[[str], list[str]] = str.split) -> Counter[str]:
    """Past `MOST_WORDS` different ones, the rarest are forgotten."""
    counts: Counter[str] = Counter()
    for chunk in chunks(lines):
        counts.update(chain.from_iterable(split(normalise(line)) for line in chunk))
        if len(counts) > 2 * MOST_WORDS:
            counts = Counter(dict(counts.most_common(MOST_WORDS)))
    return Counter(dict(counts.most_common(MOST_WORDS)))
