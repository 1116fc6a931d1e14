"""Whole words, with punctuation split off. A word outside the vocabulary is UNK."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import regex

from sturdymt_models.noise.spelling import UNSPACED_LETTER
from sturdymt_models.segmentation.counting import count_words
from sturdymt_models.segmentation.symbols import SPELT, UNK
from sturdymt_models.text import normalise

# A word keeps its inner hyphens and apostrophes, and a number its points. Every other character is a token.
_LETTER = rf"(?:(?!{UNSPACED_LETTER})[\p{{L}}\p{{N}}\p{{M}}])"
_TOKEN = regex.compile(rf"{_LETTER}+(?:(?:['’-]|(?<=\d)[.,](?=\d)){_LETTER}+)*|[^ ]")
_WORD = regex.compile(_LETTER)


class Words:
    """Only ever a source's segmenter, so it does not keep the spaces around punctuation."""

    FILE = "words.json"

    def __init__(self, known: Iterable[str]) -> None:
        self.pieces = [*SPELT, *known]
        self._ids = {piece: index for index, piece in enumerate(self.pieces)}

    @classmethod
    def learn(cls, languages: Iterable[Iterable[str]], size: int) -> Self:
        """The `size` most frequent tokens. One that occurs once is left out, so that training always meets UNK."""
        counts = count_words(languages, size, _TOKEN.findall)
        ranked = sorted(counts, key=lambda token: (-counts[token], token))
        return cls(token for token in ranked[:size] if counts[token] > 1)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(json.loads((folder / cls.FILE).read_bytes()))

    def save(self, folder: Path) -> None:
        (folder / self.FILE).write_bytes(json.dumps(self.pieces[len(SPELT) :], ensure_ascii=False, indent=0).encode())

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, lines: Iterable[str]) -> list[list[int]]:
        return [[self._ids.get(token, UNK) for token in _TOKEN.findall(normalise(line))] for line in lines]

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        return [" ".join(self.pieces[token] for token in row) for row in rows]

    def starts_word(self, token: int) -> bool:
        return token == UNK or bool(_WORD.match(self.pieces[token]))
