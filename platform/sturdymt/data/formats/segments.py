"""The <seg> elements of TMX and of WMT's and IWSLT's markup, each with its language and its place."""

import re
from pathlib import Path
from typing import NamedTuple

from sturdymt.data.formats.languages import MAX_LABEL
from sturdymt.data.formats.limits import MAX_RECORD, too_long

# The elements that hold one language, and the attributes that may name it.
_SIDES = {
    "tuv": ("xml:lang", "lang"),
    "src": ("lang",),
    "ref": ("lang",),
    "srcset": ("srclang",),
    "refset": ("trglang",),
}
_OUTPUTS = ("hyp", "tstset", "supplemental")  # no translations to learn from or to score against
_CODES = ("bpt", "ept", "it", "ph", "ut")  # TMX keeps the formatting codes of the original file in these
_GAP = "\0"  # stands for a <ph>; no text holds it
_GAP_BETWEEN_WORDS = re.compile(rf"(?<=[\w.,:;!?]){_GAP}+(?=\w)")


class Segment(NamedTuple):
    unit: int  # counts the <doc> or <tu> elements
    document: str
    id: str
    tag: str  # its language as the file names it
    version: str  # tells several references apart
    side_by_side: bool  # whether its unit holds the other languages too
    line: int
    text: str


class Collector:
    """A parser reports elements and text to it, and takes the finished segments."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.opened = 0  # the line of the <seg> that is open
        self._finished: list[Segment] = []
        self._unit, self._document, self._id, self._system = 0, "", "", ""
        self._side, self._tag, self._version = "", "", ""
        self._parts: list[str] = []
        self._length = self._codes = 0

    def start(self, name: str, attributes: dict[str, str], line: int) -> None:
        def first(*keys: str) -> str:
            return next((attributes[key][:MAX_LABEL].strip() for key in keys if key in attributes), "")

        if self.opened:
            if name == "ph":  # often a line break
                self.text(_GAP)
            self._codes += name in _CODES
        elif name == "seg":
            self.opened, self._id = line, first("id")
        elif name in ("doc", "tu"):
            self._unit, self._document, self._system = self._unit + 1, first("docid", "id"), first("sysid")
        elif name in _SIDES or name in _OUTPUTS:
            self._side, self._tag, self._version = name, first(*_SIDES.get(name, ())), first("translator", "refid")

    def text(self, text: str) -> None:
        if self.opened and not self._codes:
            self._parts.append(text)
            self._length += len(text)
            if self._length > MAX_RECORD:
                raise too_long(self.path, self.opened, "Split this <seg>, or close it.")

    def end(self, name: str) -> None:
        if not self.opened:
            if name == self._side:
                self._side = self._tag = self._version = ""
        elif name != "seg":
            self._codes -= name in _CODES
        else:
            text = "".join(self._parts)
            if _GAP in text:
                text = _GAP_BETWEEN_WORDS.sub(" ", text).replace(_GAP, "")
            if self._side not in _OUTPUTS:
                version, together = f"{self._version} {self._system}", self._side in ("tuv", "src", "ref")
                place = (self._unit, self._document, "" if self._side == "tuv" else self._id)
                self._finished.append(Segment(*place, self._tag, version, together, self.opened, text))
            self._parts, self._length, self.opened = [], 0, 0

    def take(self) -> list[Segment]:
        finished, self._finished = self._finished, []
        return finished
