"""The error list of `confuse`, which is made from a text: one of its words is written for another."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from zlib import crc32

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from sturdymt_models.noise.lexicon import Lexicon, head_word

WORDS = 5000  # the commonest
ALIKE, ARBITRARY = 12, 4  # the most errors of each sort for a word


def confusions(text: Iterable[str]) -> Lexicon:
    """Most errors are common words within two edits. The others are any words, so that only the context can help."""
    heads = map(lru_cache(maxsize=1 << 15)(head_word), (token for line in text for token in line.split()))
    counted = sorted(Counter(filter(None, heads)).items(), key=lambda each: (-each[1], each[0]))[:WORDS]
    words, counts = [word for word, _ in counted], np.array([count for _, count in counted])
    shares, pairs = np.sqrt(counts).cumsum() / np.sqrt(counts).sum(), list[tuple[str, str]]()
    for word, distances in zip(
        words, cdist(words, words, scorer=OSA.distance, score_cutoff=2, dtype=np.uint8), strict=True
    ):
        near = np.flatnonzero((distances > 0) & (distances <= min(2, len(word))))
        # One edit further counts as much as being thirty times as rare.
        alike = near[np.argsort(-counts[near] / 30.0 ** distances[near], kind="stable")[:ALIKE]]
        draws = [crc32(f"{turn} {word}".encode()) / 2**32 for turn in range(min(ARBITRARY, len(alike) // 3))]
        pairs += ((word, words[other]) for other in (*alike, *shares.searchsorted(draws)))
    return Lexicon(pairs)
