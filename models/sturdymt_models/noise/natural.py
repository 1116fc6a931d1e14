"""`natural` and `natural-unseen`: a word is replaced by an error that people have really made."""

from functools import partial

from sturdymt_models.noise.kinds import Misspell, NoiseKind, pick
from sturdymt_models.noise.lexicon import Lexicon
from sturdymt_models.noise.spelling import is_shouted
from sturdymt_models.text import normalise


class Natural(NoiseKind):
    def __init__(self, lang: str, lexicon: Lexicon) -> None:
        super().__init__(lang)
        self._lexicon = lexicon

    def prepare(self, word: str) -> Misspell | None:
        cased = (_capitalise_like(word, variant) for variant in self._lexicon.variants(word))
        # Capitals can undo an error: "straße" for "strasse" is STRASSE again.
        errors = [error for error in cased if normalise(error) != normalise(word)]
        return partial(pick, errors) if errors else None


def _capitalise_like(word: str, variant: str) -> str:
    if is_shouted(word):
        return variant.upper()
    return variant.capitalize() if word[0].isupper() else variant
