"""A model's two segmenters. In our own networks, the target's is the joint BPE, which can spell any source word."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from sturdymt_models.segmentation.bpe import Bpe, Characters
from sturdymt_models.segmentation.pretrained import Tokenizer

# Passban et al. put 12,288 characters in a batch, where the others have 4,096 tokens. Limits count them the same way.
CHARACTERS_PER_TOKEN = 3
JOINT = ("bpe", "moses", "hf")  # with these, the source has the target's pieces


class Segmenter(Protocol):
    FILE: str
    pieces: list[str]

    def save(self, folder: Path) -> None: ...

    def __len__(self) -> int: ...

    def encode(self, lines: Iterable[str]) -> list[list[int]]: ...

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]: ...

    def starts_word(self, token: int) -> bool: ...


class Learnt(Segmenter, Protocol):
    @classmethod
    def learn(cls, languages: Iterable[Iterable[str]], size: int) -> Self: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...


def segmenter(name: str) -> type[Learnt]:
    if name == "word":
        from sturdymt_models.segmentation.words import Words  # its patterns take a while to compile

        return Words
    return Characters if name == "char" else Bpe


def truecasing_file(side: str) -> str:
    return f"truecasing-{side}.json"


def ids_per_token(name: str) -> int:
    return CHARACTERS_PER_TOKEN if name == "char" else 1


@dataclass(frozen=True)
class Sides:
    source: Segmenter
    target: Segmenter

    @classmethod
    def load(cls, name: str, direction: str, target_folder: Path, source_folder: Path) -> Self:
        if name == "hf":
            tokenizer = Tokenizer.load(target_folder)
            return cls(tokenizer, tokenizer.for_targets)
        target = Bpe.load(target_folder)
        if name == "moses":
            from sturdymt_models.segmentation.moses import Moses

            first, second = (Moses(target, target_folder, side) for side in direction.split("-"))
            return cls(first, second)
        return cls(target if name == "bpe" else segmenter(name).load(source_folder), target)

    def save(self, folder: Path) -> None:
        self.source.save(folder)
        self.target.save(folder)

    @property
    def sizes(self) -> tuple[int, int | None]:
        """Of the target's vocabulary, and of the source's if it has its own."""
        return len(self.target), None if self.source.FILE == self.target.FILE else len(self.source)
