"""From segments to pairs: within each unit of a file that has the languages side by side, or else in order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, zip_longest
from operator import attrgetter
from pathlib import Path

from sturdymt.data.formats.layout import Layout, Pair, listed
from sturdymt.data.formats.limits import MAX_DOCUMENT, MAX_SEGMENTS
from sturdymt.data.formats.segments import Segment
from sturdymt_models.errors import UserError

Parser = Callable[[Path, str], Iterator[Segment]]

_UNNAMED = ("", "any")  # WMT's sources say srclang="any"
_TAGS_SHOWN = 8


def read_markup(path: Path, layout: Layout, parse: Parser) -> Iterator[Pair]:
    """A file with both languages."""
    first = next(parse(path, layout.encoding), None)
    if first is None:
        raise _no_segments(path)
    if not first.side_by_side:  # a <srcset> and then a <refset>: the file is read at two places at once
        yield from _in_order([path, path], [_one_language(path, layout, lang, parse, ()) for lang in layout.languages])
        return
    closeness = lru_cache(maxsize=256)(layout.tag_closeness)
    tags: dict[str, None] = {}
    found = False
    for _, segments in groupby(parse(path, layout.encoding), attrgetter("unit")):
        unit = _held(path, segments)
        present = list(dict.fromkeys(segment.tag for segment in unit))
        if len(tags) < _TAGS_SHOWN:
            tags |= dict.fromkeys(present)
        chosen = [max(present, key=lambda tag: closeness(tag, lang)) for lang in layout.languages]
        sides = [
            _by_id(unit, tag) if closeness(tag, lang) else {}
            for tag, lang in zip(chosen, layout.languages, strict=True)
        ]
        if chosen[0] == chosen[1] and all(sides):  # pt-BR alone, when the direction is pt-pt_BR
            sides[1] = {}
        found = found or all(sides)
        for key in sides[0] | sides[1] or [("", 0)]:
            yield tuple(side.get(key, "") for side in sides)
    if not found:
        raise layout.not_found(path, "unit", tags)


def read_markup_files(paths: Sequence[Path], layout: Layout, parsers: Sequence[Parser]) -> Iterator[Pair]:
    """A file for each language."""
    each = zip(paths, layout.languages, parsers, strict=True)
    return _in_order(paths, [_one_language(path, layout, lang, parse, _UNNAMED) for path, lang, parse in each])


def _held(path: Path, segments: Iterable[Segment]) -> list[Segment]:
    unit, length = [], 0
    for segment in segments:
        unit.append(segment)
        length += len(segment.text)
        if length > MAX_DOCUMENT or len(unit) > MAX_SEGMENTS:
            raise UserError(
                f"{path}, line {unit[0].line}: one document is over the limit of {MAX_SEGMENTS:,} segments or "
                f"{MAX_DOCUMENT:,} characters. Split it into several."
            )
    return unit


def _by_id(unit: list[Segment], tag: str) -> dict[tuple[str, int], str]:
    """The first reference's text. Segments that share an id, or have none, are told apart by their order."""
    version = next(segment.version for segment in unit if segment.tag == tag)
    texts: dict[tuple[str, int], str] = {}
    repeats: dict[str, int] = {}
    for segment in unit:
        if (segment.tag, segment.version) == (tag, version):
            repeats[segment.id] = repeats.get(segment.id, -1) + 1
            texts[segment.id, repeats[segment.id]] = segment.text
    return texts


def _one_language(path: Path, layout: Layout, lang: str, parse: Parser, unnamed: Sequence[str]) -> Iterator[Segment]:
    wanted = lru_cache(maxsize=256)(lambda tag: tag in unnamed or layout.tag_closeness(tag, lang) > 0)
    versions: dict[str, str] = {}  # each document's first reference
    others: dict[str, None] = {}
    for segment in parse(path, layout.encoding):
        if not wanted(segment.tag):
            if len(others) < _TAGS_SHOWN:
                others[segment.tag] = None
        elif versions.setdefault(segment.document, segment.version) == segment.version:
            yield segment
    if not versions:
        if not others:
            raise _no_segments(path)
        raise UserError(
            f"{path} has no text in {lang}; it names its languages {listed(others)}.\n"
            f"Give each language its own file, as data.test.{lang}=FILE, or set data.columns.{lang} to one of these."
        )


def _in_order(paths: Sequence[Path], sides: Sequence[Iterator[Segment]]) -> Iterator[Pair]:
    for done, (first, second) in enumerate(zip_longest(*sides)):
        if first is None or second is None:
            rests = zip((first, second), sides, strict=True)
            counts = [done + (last is not None) + sum(1 for _ in rest) for last, rest in rests]
            raise UserError(
                f"The segment counts differ: {paths[0]} has {counts[0]} and {paths[1]} has {counts[1]}. "
                "Both languages must have the same segments."
            )
        if any(a and b and a != b for a, b in ((first.document, second.document), (first.id, second.id))):
            raise UserError(
                f"{_place(paths[0], first)} where {_place(paths[1], second)}.\n"
                "Both languages must have the same segments in the same order."
            )
        yield first.text, second.text


def _place(path: Path, segment: Segment) -> str:
    return f"{path}, line {segment.line}, has segment {segment.id!r} of {segment.document!r}"


def _no_segments(path: Path) -> UserError:
    return UserError(f"{path} has no <seg> with a source or a reference. It must be TMX, or WMT's or IWSLT's markup.")
