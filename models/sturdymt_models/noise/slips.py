"""`insert`, `delete` and `substitute`: one letter is added, lost or replaced."""

from collections.abc import Sequence
from functools import partial

from sturdymt_models.noise.alphabets import alphabet, other_letters
from sturdymt_models.noise.kinds import Misspell, NoiseKind, erase
from sturdymt_models.noise.spelling import by_character, graphemes, has_spaces, is_shouted, letter_places


class Insert(NoiseKind):
    """The new letter follows one of the word's own, so a capitalised word stays one."""

    def prepare(self, word: str) -> Misspell | None:
        letters, upper = graphemes(word), is_shouted(word)
        places = [place for place in letter_places(letters) if alphabet(letters[place], upper)]
        return partial(_insert, letters, places, upper) if places else None


class Delete(NoiseKind):
    """A word keeps one letter at least. Text without spaces has no words to keep."""

    def __init__(self, lang: str) -> None:
        super().__init__(lang)
        self.erases = not has_spaces(lang)

    def prepare(self, word: str) -> Misspell | None:
        letters = graphemes(word)
        if len(places := letter_places(letters)) > 1:
            return partial(_delete, letters, places)
        return erase if by_character(word, self.lang) else None


class Substitute(NoiseKind):
    def prepare(self, word: str) -> Misspell | None:
        letters = graphemes(word)
        places = [place for place in letter_places(letters) if other_letters(letters[place])]
        return partial(_substitute, letters, places) if places else None


def _insert(letters: Sequence[str], places: Sequence[int], upper: bool, draw: int) -> str:
    place = places[draw % len(places)]
    choices = alphabet(letters[place], upper)
    return _replace(letters, place, letters[place] + choices[draw // len(places) % len(choices)])


def _delete(letters: Sequence[str], places: Sequence[int], draw: int) -> str:
    return _replace(letters, places[draw % len(places)], "")


def _substitute(letters: Sequence[str], places: Sequence[int], draw: int) -> str:
    place = places[draw % len(places)]
    choices = other_letters(letters[place])
    return _replace(letters, place, choices[draw // len(places) % len(choices)])


def _replace(letters: Sequence[str], place: int, new: str) -> str:
    return "".join((*letters[:place], new, *letters[place + 1 :]))
