"""`mid` and `rand`: a word's inner letters, or all of them, are shuffled."""

from collections.abc import Sequence
from functools import partial
from hashlib import shake_128

from sturdymt_models.noise.kinds import Misspell, NoiseKind
from sturdymt_models.noise.spelling import by_character, graphemes, letter_places
from sturdymt_models.text import normalise

# A draw has 44 bits, and 13! is too near that for every order to be equally likely.
_LETTERS_IN_A_DRAW = 12


class Rand(NoiseKind):
    width = 2
    _keeps_edges = False

    def prepare(self, word: str) -> Misspell | None:
        letters = graphemes(word)
        places = letter_places(letters)
        if self._keeps_edges and not by_character(word, self.lang):
            places = places[1:-1]
        forms = letters if word.isascii() else [normalise(letter) for letter in letters]
        return partial(_shuffle, letters, forms, places) if len({forms[place] for place in places}) > 1 else None


class Mid(Rand):
    _keeps_edges = True


def _shuffle(letters: Sequence[str], forms: Sequence[str], places: Sequence[int], draw: int) -> str:
    while True:
        order = draw if len(places) <= _LETTERS_IN_A_DRAW else _stretch(draw, len(places))
        left, shuffled, differs = list(places), list(letters), False
        for place in places:
            order, taken = divmod(order, len(left))
            source = left.pop(taken)
            shuffled[place] = letters[source]
            differs = differs or forms[source] != forms[place]
        if differs:
            return "".join(shuffled)
        draw += 1


def _stretch(draw: int, size: int) -> int:
    return int.from_bytes(shake_128(draw.to_bytes(8)).digest(size))
