"""`punctuation`: a word loses all its marks, and a mark that stands alone is lost."""

from functools import partial

from sturdymt_models.noise.kinds import Misspell, NoiseKind, erase, pick
from sturdymt_models.noise.spelling import graphemes, only_marks


class Punctuation(NoiseKind):
    takes_marks = True
    erases = True

    def prepare(self, word: str) -> Misspell | None:
        if word.isalpha():
            return None
        bare = "".join(grapheme for grapheme in graphemes(word) if not only_marks(grapheme))
        if bare == word:
            return None
        return partial(pick, [bare]) if bare else erase
