"""What noise may touch in one token, and the letters that it is made of."""

from collections.abc import Sequence

import regex

from sturdymt_models.text import normalise

_UNSPACED_LANGUAGES = frozenset({"bo", "ja", "km", "lo", "my", "th", "yue", "zh"})
UNSPACED_LETTER = r"(?=\p{L})[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"

# A word is letters, joined by apostrophes or dashes, inside plain punctuation. Naming what may change is safer than
# listing what may not: URLs, addresses, numbers, tags, entities and placeholders all fail this pattern.
_LETTERS = r"(?:(?=\p{L})\X)++"
_PUNCTUATION = r"(?:(?![\p{L}\p{N}<>{}@#$%&=_/\\])\X)*+"
_WORD = regex.compile(rf"(?!:)({_PUNCTUATION})({_LETTERS}(?:['’\p{{Pd}}\xad]{_LETTERS})*+)({_PUNCTUATION})")
# Without protection, a word runs from a token's first letter or digit to its last.
_SIGNS = r"(?:(?![\p{L}\p{N}])\X)*+"
_ANY_WORD = regex.compile(rf"({_SIGNS})((?:{_SIGNS}\X)++)({_SIGNS})")
# The marks of prose. Signs such as * [ ] & and % carry content or markup.
_MARKS = regex.compile(r"(?:(?=[\p{Terminal_Punctuation}\p{Quotation_Mark}\p{Pd}()（）《》¿¡…])\X)++")
_GRAPHEME = regex.compile(r"\X")
_UNSPACED = regex.compile(UNSPACED_LETTER)


def language(code: str) -> str:
    """`de` for `de`, `de-AT` and `DE_at`."""
    return code.lower().replace("_", "-").partition("-")[0]


def has_spaces(lang: str) -> bool:
    return language(lang) not in _UNSPACED_LANGUAGES


def is_unspaced(word: str) -> bool:
    """Whether the word begins in a script that is written without spaces."""
    return _UNSPACED.match(word) is not None


def by_character(word: str, lang: str) -> bool:
    """Whether the word is really a character or two of running text, with no edges of its own."""
    return not has_spaces(lang) and is_unspaced(word)


def only_marks(text: str) -> bool:
    return _MARKS.fullmatch(text) is not None


def detach(token: str, protect: bool = True) -> tuple[str, str, str] | None:
    """(punctuation before, word, punctuation after), or None for a token that noise must leave alone."""
    if token.isascii() and token.isalpha():
        return "", token, ""
    match = (_WORD if protect else _ANY_WORD).fullmatch(token)
    return match.groups() if match else None


def graphemes(word: str) -> str | list[str]:
    """The characters as a reader sees them: a letter stays with its accents."""
    return word if word.isascii() else _GRAPHEME.findall(word)


def letter_places(letters: Sequence[str]) -> Sequence[int]:
    """Which of a word's graphemes are letters or digits, and not its apostrophes and dashes."""
    if isinstance(letters, str) and letters.isalnum():
        return range(len(letters))
    return [place for place, letter in enumerate(letters) if letter[0].isalnum()]


def is_shouted(word: str) -> bool:
    """One capital alone, as in "I", is not shouting."""
    return word.isupper() and len(normalise(word)) > 1


def leans_on_space(token: str) -> bool:
    """Whether it makes one grapheme with a space beside it, as an accent that is shown on its own does."""
    return len(graphemes(f" {token[0]}")) == 1 or len(graphemes(f"{token[-1]} ")) == 1
