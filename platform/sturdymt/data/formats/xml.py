"""Well-formed XML. Expat reads only what it is fed, so no DTD and no outside entity is ever opened."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

from sturdymt.data.formats.limits import MAX_DEPTH, MAX_RECORD, too_deep, too_long
from sturdymt.data.formats.segments import Collector, Segment
from sturdymt.data.reader import RawText
from sturdymt_models.errors import UserError


def xml_segments(path: Path, encoding: str) -> Iterator[Segment]:
    # The reader has decoded the text, so the encoding that the file declares no longer holds.
    parser, collector = expat.ParserCreate("utf-8"), Collector(path)
    depth = since_element = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth, since_element
        depth, since_element = depth + 1, 0
        if depth > MAX_DEPTH:
            raise too_deep(path, parser.CurrentLineNumber)
        collector.start(_local(name), attributes, parser.CurrentLineNumber)

    def end(name: str) -> None:
        nonlocal depth, since_element
        depth, since_element = depth - 1, 0
        collector.end(_local(name))

    def refuse_entity(name: str, *_: object) -> NoReturn:
        raise UserError(
            f"{path}, line {parser.CurrentLineNumber}: the entity {name[:30]!r} is not one of XML's five, and no "
            "other is expanded or loaded. Write its text in its place, and remove any <!ENTITY> lines."
        )

    parser.buffer_text = parser.specified_attributes = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, collector.text
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    for piece in chain(RawText(path, encoding).pieces(), [""]):
        since_element += len(piece)
        try:
            parser.Parse(piece, not piece)
        except expat.ExpatError as error:
            raise UserError(
                f"{path}, line {error.lineno}, column {error.offset + 1}: not well-formed XML "
                f"({expat.ErrorString(error.code)}).\nCorrect it; for WMT's markup with a bare & or <, "
                "set data.format=sgml."
            ) from None
        if since_element > MAX_RECORD:  # expat would keep an endless tag, comment or DOCTYPE in memory
            raise too_long(path, parser.CurrentLineNumber, "Split this text, or close its tag or comment.")
        yield from collector.take()


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()
