"""Dev and test sets for a corpus that has none: the pairs with the smallest hashes, whatever their order."""

import heapq
from collections.abc import Iterable, Sequence
from hashlib import blake2b

from sturdymt.data.formats.layout import Pair
from sturdymt_models.errors import UserError

SHARE = 10  # a held-out set takes at most one in this many of the distinct sentences


def hold_out(pairs: Iterable[Pair], splits: Sequence[str], most: int, taken: Iterable[Pair]) -> dict[str, list[Pair]]:
    """No sentence comes twice in these sets, and none is among those `taken` by a set that the user gave."""
    seen: tuple[set[str], set[str]] = (set(), set())
    for pair in taken:
        for side, text in zip(seen, pair, strict=True):
            side.add(text)
    distinct = []
    for first, second in _smallest(pairs, 2 * SHARE * most):  # twice, since some share a sentence
        if first not in seen[0] and second not in seen[1]:
            distinct.append((first, second))
            seen[0].add(first)
            seen[1].add(second)
    if not (size := min(most, len(distinct) // SHARE)):
        raise UserError(
            f"data.train has {len(distinct)} usable distinct pairs, too few to hold out a {splits[0]} set. "
            f"Give at least {SHARE}, or set data.{splits[0]}."
        )
    return {split: [*distinct[index * size : (index + 1) * size]] for index, split in enumerate(splits)}


def _smallest(pairs: Iterable[Pair], count: int) -> list[Pair]:
    """Holds no more than `count` pairs at any time."""
    kept: dict[int, Pair] = {}
    negated: list[int] = []  # a heap, with the largest kept hash on top
    for pair in pairs:
        key = int.from_bytes(blake2b("\n".join(pair).encode(), digest_size=8).digest())
        if key not in kept and (len(kept) < count or key < -negated[0]):
            kept[key] = pair
            heapq.heappush(negated, -key)
            if len(kept) > count:
                del kept[-heapq.heappop(negated)]
    return [kept[key] for key in sorted(kept)]
