"""Addressed randomness: a draw is a hash of (seed, epoch, line number, place in the line), so it has no state."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

Draws = NDArray[np.uint64]
LineNumbers = Sequence[int] | NDArray[np.integer]

# The top bits of a draw decide whether a word changes and the rest how, so the rate has no say in the how.
_DETAIL_BITS = 44
RANKS = 1 << (64 - _DETAIL_BITS)
_STRIDE = np.uint64(0x9E3779B97F4A7C15)


def line_draws(seed: int, epoch: int, numbers: LineNumbers) -> Draws:
    origin = int.from_bytes(blake2b(b"%d %d" % (seed, epoch), digest_size=8).digest())
    return _mix(np.asarray(numbers).astype(np.uint64) * _STRIDE + np.uint64(origin))


def token_draws(lines: Draws, bounds: NDArray[np.intp]) -> Draws:
    """One draw for each token, where line i has the tokens bounds[i]:bounds[i + 1]."""
    origins = lines - bounds[:-1].astype(np.uint64) * _STRIDE
    return _mix(np.repeat(origins, np.diff(bounds)) + np.arange(1, bounds[-1] + 1, dtype=np.uint64) * _STRIDE)


def rank(draws: Draws) -> NDArray[np.int64]:
    """Uniform in range(RANKS)."""
    return (draws >> np.uint64(_DETAIL_BITS)).view(np.int64)


def detail(draws: Draws) -> Draws:
    return draws & np.uint64((1 << _DETAIL_BITS) - 1)


def fraction(draws: Draws, purpose: int) -> NDArray[np.float64]:
    """Uniform in [0, 1), and independent of the rank, the detail and the other purposes."""
    return (_mix(draws + np.uint64(purpose)) >> np.uint64(32)) / (1 << 32)


def _mix(state: Draws) -> Draws:
    """The output function of SplitMix64, in place."""
    state ^= state >> np.uint64(30)
    state *= np.uint64(0xBF58476D1CE4E5B9)
    state ^= state >> np.uint64(27)
    state *= np.uint64(0x94D049BB133111EB)
    state ^= state >> np.uint64(31)
    return state
