"""The letters that can stand in for a letter, or beside it, and keep to its script."""

import unicodedata
from functools import lru_cache
from string import ascii_lowercase

from sturdymt_models.noise.spelling import graphemes
from sturdymt_models.text import normalise

# Unicode keeps these among hundreds of rare letters. The Cyrillic ones are those that its languages share.
_ALPHABETS = {"LATIN": ascii_lowercase, "CYRILLIC": "абвгдежзиклмнопрстуфхцчш", "GREEK": "αβγδεζηθικλμνξοπρστυφχψω"}
_REACH = 16


@lru_cache(maxsize=1 << 13)
def alphabet(letter: str, upper: bool) -> str:
    """Letters of the same script, or digits for a digit. Other scripts give the letter's neighbours in Unicode."""
    base = normalise(letter.lower())[0]
    family = _family(base)
    near = map(chr, range(max(ord(base) - _REACH, 0), ord(base) + _REACH + 1))
    letters = _ALPHABETS.get(family[0]) or [other for other in near if _family(other) == family and _is_whole(other)]
    return "".join(cased for other in letters if len(cased := other.upper() if upper else other) == 1)


@lru_cache(maxsize=1 << 13)
def other_letters(letter: str) -> str:
    """Its alphabet in its own case, without itself."""
    return alphabet(letter, letter.isupper()).replace(normalise(letter), "")


def _family(letter: str) -> tuple[str, str]:
    # A character's name starts with its script.
    return unicodedata.name(letter, "").partition(" ")[0], unicodedata.category(letter)


def _is_whole(letter: str) -> bool:
    """Some letters, such as Thai's SARA AM, would fuse with their neighbour into one grapheme."""
    return normalise(letter) == letter and len(graphemes(letter * 2)) == 2
