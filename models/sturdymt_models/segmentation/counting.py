"""Word counts, which is all that a vocabulary is learnt from. They take little memory, whatever the corpus's size."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain

from sturdymt_models.text import chunks, normalise

LEAST_KEPT, KEPT_FOR_EACH_PIECE = 50_000, 6  # in each language


def count_words(
    languages: Iterable[Iterable[str]], pieces: int, split: Callable[[str], list[str]] = str.split
) -> Counter[str]:
    """Words far too rare to matter to a vocabulary of this many `pieces` are forgotten.

    Each language keeps its own share: without spaces, every line is one rare word, and would be crowded out.
    """
    kept = max(LEAST_KEPT, KEPT_FOR_EACH_PIECE * pieces)
    total: Counter[str] = Counter()
    for lines in languages:
        counts: Counter[str] = Counter()
        for chunk in chunks(lines):
            counts.update(chain.from_iterable(split(normalise(line)) for line in chunk))
            if len(counts) > 2 * kept:
                counts = Counter(dict(counts.most_common(kept)))
        total.update(dict(counts.most_common(kept)))
    return total
