"""What a reader is told about a file, and how it finds the two languages in it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from sturdymt.data.formats.languages import closeness, fold
from sturdymt_models.errors import UserError

Pair = tuple[str, ...]  # in the order of `Layout.languages`, with "" for a language that a record lacks


@dataclass(frozen=True)
class Layout:
    languages: Sequence[str]
    columns: Mapping[str, str] = field(default_factory=dict)
    encoding: str = "utf-8"
    format: str | None = None  # None leaves it to the suffix

    def find(self, path: Path, labels: Sequence[str]) -> list[int | None]:
        """Each language's place among a header's cells or a record's keys."""
        places = [self._closest(labels, lang) for lang in self.languages]
        for lang, found in zip(self.languages, places, strict=True):
            if len(found) > 1 and all(places):
                raise UserError(
                    f"{path} has several columns for {lang}: {listed(labels[place] for place in found)}. "
                    f"Choose one with data.columns.{lang}=NAME, or give both columns by number."
                )
        if places[0] and places[0] == places[1]:
            raise UserError(f"Both languages would come from {labels[places[0][0]]!r} in {path}. Check data.columns.")
        return [found[0] if found else None for found in places]

    def tag_closeness(self, tag: str, lang: str) -> int:
        """`columns` only adds to what counts in markup, since it may be meant for a table among the same files."""
        return 3 if lang in self.columns and fold(tag) == fold(self.columns[lang]) else closeness(tag, lang)

    def not_found(self, path: Path, record: str, labels: Iterable[str], advice: str = "") -> UserError:
        wanted = " and ".join(repr(self.columns.get(lang, lang)) for lang in self.languages)
        naming = " ".join(f"data.columns.{lang}=NAME" for lang in self.languages)
        return UserError(
            f"{path} has no {record} with both {wanted}; it has {listed(labels) or 'none'}.\n"
            f"Check direction, or say which is which with {naming}{advice}."
        )

    def _closest(self, labels: Sequence[str], lang: str) -> list[int]:
        if lang in self.columns:
            stated = fold(self.columns[lang])
            return [place for place, label in enumerate(labels) if fold(label) == stated]
        scores = [closeness(label, lang) for label in labels]
        best = max(scores, default=0)
        return [place for place, score in enumerate(scores) if score == best > 0]


def listed(labels: Iterable[str]) -> str:
    return ", ".join(repr(label[:30]) for label in islice(labels, 8))
