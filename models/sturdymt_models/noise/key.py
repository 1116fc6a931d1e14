"""`key`: one letter is replaced by its neighbour on the keyboard."""

from functools import lru_cache, partial

from sturdymt_models.noise.kinds import Misspell, NoiseKind
from sturdymt_models.noise.spelling import graphemes, is_unspaced, language
from sturdymt_models.text import normalise

# The letter keys, from the top row down. Each row starts a little to the right of the one above it.
QWERTY = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
QWERTZ = ("qwertzuiop", "asdfghjkl", "yxcvbnm")
GERMAN_QWERTZ = ("qwertzuiopü", "asdfghjklöä", "yxcvbnm")
AZERTY = ("azertyuiop", "qsdfghjklmù", "wxcvbn")
# Digits arrive only without protection, and stay digits.
_DIGITS = ("1234567890",)
_LAYOUTS = {"de": GERMAN_QWERTZ, "fr": AZERTY} | dict.fromkeys(("bs", "cs", "hr", "hu", "sk", "sl"), QWERTZ)
_AROUND = ((0, -1), (0, 1), (-1, 0), (-1, 1), (1, -1), (1, 0))

# Where a letter starts and ends in its word, and what can replace it.
_Slip = tuple[int, int, tuple[str, ...]]


class Key(NoiseKind):
    def __init__(self, lang: str) -> None:
        super().__init__(lang)
        self._layout = language(lang)

    def prepare(self, word: str) -> Misspell | None:
        slips, start = [], 0
        for letter in graphemes(word):
            if slip := _slip(self._layout, letter, start):
                slips.append(slip)
            start += len(letter)
        return partial(_mistype, word, slips) if slips else None


def _mistype(word: str, slips: list[_Slip], draw: int) -> str:
    start, end, keys = slips[draw % len(slips)]
    return f"{word[:start]}{keys[draw // len(slips) % len(keys)]}{word[end:]}"


# Words share these, which keeps the cache of words small.
@lru_cache(maxsize=1 << 13)
def _slip(lang: str, letter: str, start: int) -> _Slip | None:
    composed = normalise(letter)
    rows = _DIGITS if letter.isdigit() else _LAYOUTS.get(lang, QWERTY)
    keys = _next_in_unicode(composed) if is_unspaced(letter) else _neighbours(rows, composed)
    return (start, start + len(letter), keys) if keys else None


def _neighbours(rows: tuple[str, ...], letter: str) -> tuple[str, ...]:
    keys = {(y, x): key for y, row in enumerate(rows) for x, key in enumerate(row)}
    near = [
        keys[y + down, x + right]
        for (y, x), key in keys.items()
        if key == letter.lower()
        for down, right in _AROUND
        if (y + down, x + right) in keys
    ]
    return tuple(key.upper() if letter.isupper() else key for key in near)


def _next_in_unicode(letter: str) -> tuple[str, ...]:
    """These scripts have no key on our layouts. Unicode orders them by radical or by sound, so a neighbour is alike."""
    near = (chr(ord(letter[0]) + step) + letter[1:] for step in (-1, 1))
    return tuple(other for other in near if is_unspaced(other) and normalise(other) != letter)
