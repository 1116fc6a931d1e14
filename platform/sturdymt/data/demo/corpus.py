"""Deals the grammar's sentences out to the splits."""

import random
import zlib
from collections.abc import Mapping

from sturdymt.data.demo.grammar import Grammar, Pair
from sturdymt_models.errors import UserError, unknown

# Part of every key made from this corpus. Raise it whenever the words or the grammar change.
VERSION = 1

MIN_WORDS, MAX_WORDS = 5, 16
# A sentence's hash picks its split, so no choice of sizes or seeds puts it in two.
OWNERS = ("test", "dev", *["train"] * 8)


def generate(sizes: Mapping[str, int], seed: int = 0) -> dict[str, list[dict[str, str]]]:
    """Distinct `{"en": ..., "de": ...}` pairs for each of the splits `train`, `dev` and `test` that `sizes` names.

    A split does not depend on the others' sizes, and a larger one starts with the smaller one.
    """
    for name, size in sizes.items():
        if name not in OWNERS:
            raise unknown("demo split", name, set(OWNERS))
        if size < 0:
            raise UserError(f"The demo's {name} split cannot have {size} sentences. Give a size of 0 or more.")

    grammar = Grammar(random.Random(f"demo {seed}").random)
    splits: dict[str, dict[Pair, None]] = {name: {} for name in sizes}  # ordered sets
    unfinished = {name for name, size in sizes.items() if size}
    while unfinished:
        pair = grammar.sentence()
        owner = OWNERS[zlib.crc32(pair.en.encode()) % len(OWNERS)]
        if owner in unfinished and all(MIN_WORDS <= text.count(" ") + 1 <= MAX_WORDS for text in pair):
            splits[owner][pair] = None
            if len(splits[owner]) >= sizes[owner]:
                unfinished.remove(owner)
    return {name: [{"en": en, "de": de} for en, de in pairs] for name, pairs in splits.items()}
