"""The noise kinds by name. Config validation imports this, so each kind loads only when it is made."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from sturdymt_models.errors import UserError, unknown

if TYPE_CHECKING:
    from sturdymt_models.noise.lexicon import Lexicon

# Part of every noisy set's key: raise it when any output of this package changes.
VERSION = 1
LIST_KINDS = ("natural", "natural-unseen")
KINDS = (*LIST_KINDS, "swap", "key")

# From a random whole number below 2**44 to a misspelling that differs from the word, also once normalised.
Misspell = Callable[[int], str]


class NoiseKind:
    """A way to get one word wrong. Which words to change is the noiser's choice."""

    # How many characters of a script without spaces one change takes.
    width = 1

    def __init__(self, lang: str) -> None:
        self.lang = lang

    def prepare(self, word: str) -> Misspell | None:
        """How to misspell a word that has no punctuation attached, or None if this kind cannot. Callers cache it."""
        raise NotImplementedError


def make_kind(name: str, lang: str, lexicon: "Lexicon | None" = None) -> NoiseKind:
    """The two list kinds differ only in the half of the error list that the caller passes."""
    if name in LIST_KINDS:
        from sturdymt_models.noise.natural import Natural

        if not lexicon:
            raise UserError(f"The noise kind {name!r} has no errors to use. Give it a longer error list.")
        return Natural(lang, lexicon)
    if name == "swap":
        from sturdymt_models.noise.swap import Swap

        return Swap(lang)
    if name == "key":
        from sturdymt_models.noise.key import Key

        return Key(lang)
    raise unknown("noise kind", name, KINDS)
