"""`spacing`: a word is split in two, or two words are merged. Each has half of the kind's weight."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from sturdymt_models.noise.kinds import Misspell, NoiseKind, pick
from sturdymt_models.noise.spelling import graphemes, letter_places


class Split(NoiseKind):
    width = 2

    def prepare(self, word: str) -> Misspell | None:
        letters = graphemes(word)
        places = [second for first, second in pairwise(letter_places(letters)) if second == first + 1]
        return partial(_split, letters, places) if places else None


class Merge(NoiseKind):
    """Both words keep their letters: it is the mixer that drops the space."""

    merges = True

    def prepare(self, word: str) -> Misspell | None:
        return partial(pick, [word])


def _split(letters: Sequence[str], places: list[int], draw: int) -> str:
    place = places[draw % len(places)]
    return "".join((*letters[:place], " ", *letters[place:]))
