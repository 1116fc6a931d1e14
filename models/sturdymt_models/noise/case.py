"""`case`: a word is shouted, or loses its capitals."""

from functools import partial

from sturdymt_models.noise.kinds import Misspell, NoiseKind, pick
from sturdymt_models.noise.spelling import language
from sturdymt_models.text import normalise

_DOTTED_I_LANGUAGES = ("az", "tr")


class Case(NoiseKind):
    def __init__(self, lang: str) -> None:
        super().__init__(lang)
        self._dotted_i = language(lang) in _DOTTED_I_LANGUAGES

    def prepare(self, word: str) -> Misspell | None:
        upper = lower = word
        if self._dotted_i:
            upper, lower = word.replace("i", "İ"), normalise(word).replace("İ", "i").replace("I", "ı")
        clean = normalise(word)
        errors = [error for error in (upper.upper(), lower.lower()) if normalise(error) != clean]
        return partial(pick, errors) if errors else None
