"""The faults that a score hides and a user notices."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from statistics import median

from rapidfuzz.distance import Indel

FAULTS = {
    "empty": "The source has text, and the output none.",
    "looping": "A stretch comes 4 times in a row, over at least 16 characters, and the source has no such run.",
    "copied": "90% of the output is the source, which has at least 4 words and is unlike its reference.",
    "truncated": "The output is under half as long as expected, where that is at least 20 characters.",
    "numbers": "A number of the source is not in the output, though the reference has it. Separators do not count.",
    "urls": "A URL or an e-mail address of the source is not in the output as it was.",
}
_RUN = re.compile(r"(.{1,80}?)\1{3,}")
_NUMBER = re.compile(r"((?!0)\d{1,3}(?:[.,'’ ]\d{3}(?!\d))+|\d+)(?:[.,:](\d+))?")  # whole, fraction
_MONTH = re.compile(r"(?<=\d)\.(\d\d?)\.(?=\d)")  # in a date, whose points make no fractions
_OUTSIDE_URL = r'\s<>"\u0e00-\u0eff\u2e80-\uffef'  # with the scripts that put no space after one
_ADDRESS = re.compile(
    rf"(?:https?://|www\.)[^{_OUTSIDE_URL}]*[^{_OUTSIDE_URL}.,;:!?)\]'’”»]"
    r"|(?a:(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+)"
)


def expected_lengths(sources: Sequence[str], outputs: Sequence[str], references: Sequence[str] | None) -> list[float]:
    """The references', or else the sources' times the usual ratio, which is taken to be at least a quarter."""
    if references:
        return [*map(len, references)]
    ratio = median([len(output) / len(source) for source, output in zip(sources, outputs, strict=True) if source])
    return [max(ratio, 0.25) * len(source) for source in sources]


def faults(source: str, output: str, reference: str, expected: float) -> Iterator[str]:
    if not output:
        yield from ["empty"] * bool(source)
        return
    if _loops(output) and not _loops(source):
        yield "looping"
    if len(re.findall(r"[^\W\d]{2,}", _ADDRESS.sub("", source))) >= 4 and _alike(source, output, 0.9):
        yield from ["copied"] * (not _alike(source, reference, 0.6))
    if expected >= 20 and 2 * len(output) < expected:
        yield "truncated"
    if (lost := _numbers(source) - _numbers(output)) and (not reference or lost & _numbers(reference)):
        yield "numbers"
    if any(address not in output for address in _ADDRESS.findall(source)):
        yield "urls"


def _loops(text: str) -> bool:
    return any(len(run[0]) >= 16 for run in _RUN.finditer(f"{text} "))


def _alike(first: str, second: str, least: float) -> bool:
    return Indel.normalized_similarity(first.casefold(), second.casefold(), score_cutoff=least) > 0


def _numbers(text: str) -> set[tuple[str, str]]:
    found = _NUMBER.findall(_MONTH.sub(r"/\1/", _ADDRESS.sub(" ", text)))
    return {(_digits(whole).lstrip("0"), _digits(fraction).rstrip("0")) for whole, fraction in found} - {("", "")}


def _digits(number: str) -> str:
    return "".join(str(unicodedata.digit(c)) for c in number if c.isdecimal())
