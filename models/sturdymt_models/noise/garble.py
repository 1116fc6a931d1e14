"""`garble`: one to three slips in a word, many of them by ear, as a poor speller makes them."""

from collections.abc import Sequence
from functools import lru_cache, partial

from sturdymt_models.noise.alphabets import other_letters
from sturdymt_models.noise.kinds import Misspell, NoiseKind
from sturdymt_models.noise.spelling import graphemes, is_shouted, letter_places
from sturdymt_models.text import normalise

_SOUND_ALIKE = ("aeiouy", "äae", "öoe", "üui", "éèêe", "bp", "dt", "cgkq", "fvw", "csz", "ßs", "mn", "lr", "ijy")
_COMMON = "aeeeinnorssthul"
_SLIPS = (1, 1, 1, 1, 2, 2, 2, 3)


class Garble(NoiseKind):
    def prepare(self, word: str) -> Misspell | None:
        letters = graphemes(word)
        return (
            partial(_garble, letters, is_shouted(word))
            if any(map(other_letters, letters)) and word[0].isalnum()
            else None
        )


def _garble(word: Sequence[str], upper: bool, draw: int) -> str:
    while True:
        letters, rest = list(word), draw // len(_SLIPS)
        for _ in range(min(_SLIPS[draw % len(_SLIPS)], (len(word) + 1) // 2 + 1)):
            rest = _slip(letters, upper, rest)
        if normalise(garbled := "".join(letters)) != normalise("".join(word)):
            return garbled
        draw = (draw * 6364136223846793005 + 1) % (1 << 64)


def _slip(letters: list[str], upper: bool, draw: int) -> int:
    """Changes `letters`, and gives what is left of the draw."""
    places = letter_places(letters)
    draw, way = divmod(draw, 8)
    draw, index = divmod(draw, len(places) + 1)
    place = places[min(index, len(places) - 1)]  # endings go wrong most
    letter = letters[place]
    if (
        way < 2
        and len(places) > 1
        and letters[min(place + 1, len(letters) - 1)][0].isalnum()
        and (not place or letters[place - 1][0].isalnum())
    ):
        del letters[place]
    elif way == 2 and place - 1 in places:
        letters[place - 1 : place + 1] = letter, letters[place - 1]
    elif way == 3:
        letters.insert(place, letter)
    elif choices := (_sounds_like if way > 5 else _beside)(letter):
        draw, choice = divmod(draw, len(choices))
        if way > 5:
            letters[place] = choices[choice]
        else:
            letters.insert(
                place + bool(index or letter.isupper()), choices[choice].upper() if upper else choices[choice]
            )
    return draw


@lru_cache(maxsize=1 << 13)
def _sounds_like(letter: str) -> str:
    plain = normalise(letter.lower())
    alike = "".join(group for group in _SOUND_ALIKE if plain in group).replace(plain, "").replace("ß", "")
    return (alike.upper() if letter.isupper() else alike) or other_letters(letter)


@lru_cache(maxsize=1 << 13)
def _beside(letter: str) -> str:
    return _COMMON if normalise(letter).isascii() and letter.isalpha() else other_letters(letter.lower())
