"""A model's two segmenters. The target's is always the joint BPE, which can spell any source word."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from sturdymt_models.segmentation.bpe import Bpe, Characters

# Passban et al. put 12,288 characters in a batch, where the others have 4,096 tokens. Limits count them the same way.
CHARACTERS_PER_TOKEN = 3


class Segmenter(Protocol):
    FILE: str
    pieces: list[str]

    @classmethod
    def learn(cls, languages: Iterable[Iterable[str]], size: int) -> Self: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...

    def save(self, folder: Path) -> None: ...

    def __len__(self) -> int: ...

    def encode(self, lines: Iterable[str]) -> list[list[int]]: ...

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]: ...

    def starts_word(self, token: int) -> bool: ...


def segmenter(name: str) -> type[Segmenter]:
    if name == "word":
        from sturdymt_models.segmentation.words import Words  # its patterns take a while to compile

        return Words
    return Characters if name == "char" else Bpe


def ids_per_token(name: str) -> int:
    return CHARACTERS_PER_TOKEN if name == "char" else 1


@dataclass(frozen=True)
class Sides:
    source: Segmenter
    target: Bpe

    @classmethod
    def load(cls, name: str, target_folder: Path, source_folder: Path) -> Self:
        target = Bpe.load(target_folder)
        return cls(target if name == "bpe" else segmenter(name).load(source_folder), target)

    def save(self, folder: Path) -> None:
        self.source.save(folder)
        self.target.save(folder)

    @property
    def sizes(self) -> tuple[int, int | None]:
        """Of the target's vocabulary, and of the source's if it has its own."""
        return len(self.target), None if self.source is self.target else len(self.source)
