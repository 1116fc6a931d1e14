"""What noise may touch in one token, and the letters that it is made of."""

import regex

_UNSPACED_LANGUAGES = frozenset({"bo", "ja", "km", "lo", "my", "th", "yue", "zh"})
UNSPACED_LETTER = r"(?=\p{L})[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"

# A word is letters, joined by apostrophes or dashes, inside plain punctuation. Naming what may change is safer than
# listing what may not: URLs, addresses, numbers, tags, entities and placeholders all fail this pattern.
_LETTERS = r"(?:(?=\p{L})\X)++"
_PUNCTUATION = r"(?:(?![\p{L}\p{N}<>{}@#$%&=_/\\])\X)*+"
_WORD = regex.compile(rf"(?!:)({_PUNCTUATION})({_LETTERS}(?:['’\p{{Pd}}\xad]{_LETTERS})*+)({_PUNCTUATION})")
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


def detach(token: str) -> tuple[str, str, str] | None:
    """(punctuation before, word, punctuation after), or None for a token that noise must leave alone."""
    if token.isascii() and token.isalpha():
        return "", token, ""
    match = _WORD.fullmatch(token)
    return match.groups() if match else None


def graphemes(word: str) -> str | list[str]:
    """The characters as a reader sees them: a letter stays with its accents."""
    return word if word.isascii() else _GRAPHEME.findall(word)
