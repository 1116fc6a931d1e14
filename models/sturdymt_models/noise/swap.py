"""`swap`: two adjacent inner letters change places."""

from collections.abc import Sequence
from functools import partial

from sturdymt_models.noise.kinds import Misspell, NoiseKind
from sturdymt_models.noise.spelling import by_character, graphemes
from sturdymt_models.text import normalise


class Swap(NoiseKind):
    width = 2

    def prepare(self, word: str) -> Misspell | None:
        letters = graphemes(word)
        edge = 0 if by_character(word, self.lang) else 1
        places = [
            place for place in range(edge, len(letters) - 1 - edge) if _differ(letters[place], letters[place + 1])
        ]
        return partial(_swap, letters, places) if places else None


def _differ(first: str, second: str) -> bool:
    return first[0].isalnum() and second[0].isalnum() and normalise(first) != normalise(second)


def _swap(letters: Sequence[str], places: list[int], draw: int) -> str:
    place = places[draw % len(places)]
    return "".join((*letters[:place], letters[place + 1], letters[place], *letters[place + 2 :]))
