"""WMT's SGML, which no XML parser takes: all between <seg> and </seg> is text, bare & and < included."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from sturdymt.data.formats.segments import Collector, Segment
from sturdymt.data.reader import read_lines
from sturdymt_models.errors import UserError

# Possessive, so that a long line that is no tag takes linear time.
_TAG = re.compile(r"<(/?)(\w++)([^<>]*+)>")
_SEG_TAG = re.compile(r"<(/?)(seg)\b([^<>]*+)>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\b(\w++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S++))""")
# html.unescape alone would also take the `&copy` in a URL for an escape.
_ESCAPE = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")


def sgml_segments(path: Path, encoding: str) -> Iterator[Segment]:
    collector = Collector(path)
    for number, line in enumerate(read_lines(path, encoding), start=1):
        done = 0
        while tag := (_SEG_TAG if collector.opened else _TAG).search(line, done):
            collector.text(_unescaped(line[done : tag.start()]))
            closes, name, done = bool(tag[1]), tag[2].lower(), tag.end()
            if name == "seg" and closes != bool(collector.opened):
                raise _unpaired(path, collector.opened or number)
            if not closes:
                attributes = {key.lower(): "".join(values) for key, *values in _ATTRIBUTE.findall(tag[3])}
                collector.start(name, attributes, number)
            if closes or tag[3].endswith("/"):
                collector.end(name)
                yield from collector.take()
        collector.text(_unescaped(f"{line[done:]}\n"))
    if collector.opened:
        raise _unpaired(path, collector.opened)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: html.unescape(escape[0]), text)


def _unpaired(path: Path, line: int) -> UserError:
    return UserError(f"{path}, line {line}: <seg> and </seg> do not pair up. Close each segment before the next.")
