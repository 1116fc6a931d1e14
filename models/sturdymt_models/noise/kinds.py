"""The noise kinds by name. Config validation imports this, so each kind loads only when it is made."""

from collections.abc import Callable, Mapping
from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from sturdymt_models.errors import UserError

if TYPE_CHECKING:
    from sturdymt_models.noise.lexicon import Lexicon

# Part of every noisy set's key: raise it when any output of this package changes.
VERSION = 1
LIST_KINDS = ("natural", "natural-unseen")
CONFUSE = "confuse"  # its list is made from the text
# Each kind's module, and the classes in it that share the kind's weight.
_RULES = {
    "swap": ("swap", "Swap"),
    "mid": ("shuffle", "Mid"),
    "rand": ("shuffle", "Rand"),
    "key": ("key", "Key"),
    "insert": ("slips", "Insert"),
    "delete": ("slips", "Delete"),
    "substitute": ("slips", "Substitute"),
    "garble": ("garble", "Garble"),
    "case": ("case", "Case"),
    "punctuation": ("punctuation", "Punctuation"),
    "spacing": ("spacing", "Split", "Merge"),
    "diacritics": ("diacritics", "Diacritics"),
}
NEURAL_KINDS = ("vae", "backtranslate")
LEARNED_KINDS = (*NEURAL_KINDS, "synth", "table")  # these are models, which the package `learned` has
KINDS = (*LIST_KINDS, CONFUSE, *_RULES, *LEARNED_KINDS)

# From a random whole number below 2**44 to a misspelling that differs from the word, also once normalised.
Misspell = Callable[[int], str]


class NoiseKind:
    """A way to get one word wrong. Which words to change is the noiser's choice."""

    # How many characters of a script without spaces one change takes.
    width = 1
    # Whether `prepare` gets the word with its punctuation attached, and also marks that stand alone.
    takes_marks = False
    # Whether `prepare` can return `erase`.
    erases = False
    # Whether the change is to lose the space between two words that `prepare` accepts.
    merges = False

    def __init__(self, lang: str) -> None:
        self.lang = lang

    def prepare(self, word: str) -> Misspell | None:
        """How to misspell a word that has no punctuation attached, or None if this kind cannot. Callers cache it."""
        raise NotImplementedError


class Mixture(NamedTuple):
    """Kinds and their weights. A kind alone is a mixture of one."""

    kinds: tuple[NoiseKind, ...]
    weights: tuple[float, ...]
    lang: str
    protect: bool
    """Whether URLs, e-mail addresses, numbers, markup and placeholders are left alone."""

    @property
    def width(self) -> int:
        return max(kind.width for kind in self.kinds)


def pick(spellings: list[str], draw: int) -> str:
    return spellings[draw % len(spellings)]


def erase(draw: int) -> str:
    """Leaves nothing of a token. A line's first token is spared, so that no line ends up empty."""
    return ""


def make_kind(
    name: str, lang: str, lexicon: "Lexicon | Mapping[str, Lexicon] | None" = None, protect: bool = True
) -> Mixture:
    """`name` is a rule-based kind or a mixture. For the list kinds, pass one list, or one for each."""
    from sturdymt_models.noise.mixtures import weights

    shares: dict[NoiseKind, float] = {}
    for part, weight in weights(name).items():
        ways = _ways(part, lang, lexicon.get(part) if isinstance(lexicon, Mapping) else lexicon)
        shares |= dict.fromkeys(ways, weight / len(ways))
    return Mixture(tuple(shares), tuple(shares.values()), lang, protect)


def _ways(name: str, lang: str, lexicon: "Lexicon | None") -> list[NoiseKind]:
    if name in (*LIST_KINDS, CONFUSE):
        from sturdymt_models.noise.natural import Natural

        if not lexicon:
            lacking = "text" if name == CONFUSE else "error list"
            raise UserError(f"The noise kind {name!r} has no errors to use. Give it a longer {lacking}.")
        return [Natural(lang, lexicon)]
    if name not in _RULES:
        if not (isinstance(own := resolve_name(name), type) and issubclass(own, NoiseKind)):
            raise UserError(f"{name} is no kind of noise. Make it a subclass of sturdymt.api.NoiseKind.")
        return [own(lang)]
    module, *classes = _RULES[name]
    return [getattr(import_module(f"{__package__}.{module}"), way)(lang) for way in classes]
