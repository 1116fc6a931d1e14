"""`diacritics`: a word loses all its accents."""

import unicodedata
from functools import lru_cache, partial

import regex

from sturdymt_models.noise.kinds import Misspell, NoiseKind, pick
from sturdymt_models.noise.spelling import graphemes
from sturdymt_models.text import normalise

# Only the marks that writers leave out. An Indic vowel sign, a kana's voicing or the breve of й makes another letter.
_ACCENT = regex.compile(
    r"(?<=^[\p{Latin}\p{Greek}\p{Hebrew}\p{Arabic}].*)\p{Mn}|(?<=^\p{Cyrillic}.*)[\u0300\u0301]|(?<=^[еЕ])\u0308"
)
# Unicode does not decompose these.
_STROKES = str.maketrans("øØłŁđĐħĦı", "oOlLdDhHi")


class Diacritics(NoiseKind):
    def prepare(self, word: str) -> Misspell | None:
        if word.isascii():
            return None
        bare = "".join(map(_bare, graphemes(word)))
        return partial(pick, [bare]) if bare != word else None


@lru_cache(maxsize=1 << 13)
def _bare(letter: str) -> str:
    parts = unicodedata.normalize("NFD", letter)
    bare = _ACCENT.sub("", parts).translate(_STROKES)
    # A letter without accents keeps its Unicode form.
    return letter if bare == parts else normalise(bare)
