"""The form in which a model sees text, and the amounts in which it is handled."""

import unicodedata
from collections.abc import Iterable, Iterator


def normalise(text: str) -> str:
    """Compose accents, make each run of white space one space, and trim the ends."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def chunks(lines: Iterable[str], size: int = 10_000, characters: int = 1 << 21) -> Iterator[list[str]]:
    """Lists of up to `size` lines, and of fewer when they are long, so that memory stays bounded."""
    chunk: list[str] = []
    held = 0
    for line in lines:
        chunk.append(line)
        held += len(line)
        if len(chunk) == size or held >= characters:
            yield chunk
            chunk, held = [], 0
    if chunk:
        yield chunk
