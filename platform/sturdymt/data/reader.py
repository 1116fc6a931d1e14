"""The one reader through which all text enters."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from sturdymt_models.errors import UserError

BOM = "\ufeff"
MAX_LINE_LENGTH = 10_000_000
BLOCK_BYTES = 1 << 16

COMPRESSIONS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_SETTING = "--encoding on a command, data.encoding in a config"


def read_lines(path: str | Path, encoding: str = "utf-8") -> Iterator[str]:
    """Stream the lines of a file, an archive or `-`, without the BOM and the line ends. Only LF ends a line."""
    for index, block in enumerate(RawText(path, encoding)):
        if text := block.removeprefix(BOM) if index == 0 else block:
            yield from text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def read_aligned(paths: Sequence[str | Path], encoding: str = "utf-8") -> Iterator[tuple[str, ...]]:
    """Stream line n of every file together, and fail at the end of the shortest if their lengths differ."""
    if sum(str(path) == "-" for path in paths) > 1:
        raise UserError("Only one of the files can be standard input (-). Give the others by name.")
    files = [read_lines(path, encoding) for path in paths]
    last: tuple[str, ...] = ()
    for number, row in enumerate(zip_longest(*files)):
        if None in row:
            rests = [
                Counter(not line.strip() for line in chain([own], rest) if line is not None)
                for own, rest in zip(row, files, strict=True)
            ]
            counts = [number + rest.total() for rest in rests]
            other = next(index for index, count in enumerate(counts) if count != counts[0])
            advice = "Line n of each file must belong to the same sentence."
            if not any(rest[False] for rest in rests):
                advice = "The longer one ends with blank lines: remove them, unless they stand for sentences."
            elif number == 1 and any("\r" in line for line in last):
                advice = "One ends its lines with CR alone. Save it with LF or CRLF."
            raise UserError(
                f"The line counts differ: {_name(paths[0])} has {counts[0]} and {_name(paths[other])} has "
                f"{counts[other]}. {advice}"
            )
        yield (last := row)


class RawText:
    """A file as blocks of whole lines with nothing dropped: encoded with `encoding`, they are the file's bytes."""

    def __init__(self, path: str | Path, encoding: str = "utf-8") -> None:
        try:
            "".encode(encoding)  # Unlike codecs.lookup, this also refuses codecs that are not for text, such as hex.
        except (LookupError, ValueError):
            raise UserError(
                f"Unknown encoding {encoding!r}. Use a name such as utf-8, utf-16 or cp1252 ({_SETTING})."
            ) from None
        self.path = path
        self.name = _name(path)
        self.encoding = codecs.lookup(encoding).name.removesuffix("-sig")

    def __iter__(self) -> Iterator[str]:
        line, unfinished = 1, ""
        for piece in self.pieces():
            text = unfinished + piece
            # Only the first line can be too long: the others came from one piece.
            if len(text) > MAX_LINE_LENGTH and text.find("\n", 0, MAX_LINE_LENGTH + 1) < 0:
                raise UserError(
                    f"{self.name}, line {line}: longer than the limit of {MAX_LINE_LENGTH:,} characters. "
                    "Put one sentence or paragraph on each line, and end lines with LF or CRLF."
                )
            end = text.rfind("\n") + 1
            unfinished = text[end:]
            if end:
                line += text.count("\n")
                yield text[:end]
        if unfinished:
            yield unfinished

    def pieces(self) -> Iterator[str]:
        """The text, cut anywhere. For XML, which can be one line of any length."""
        chunks = self._chunks()
        head = self._settle_byte_order(chunks)
        decoder = codecs.getincrementaldecoder(self.encoding)()
        line = 1
        for chunk in chain([head], chunks, [None]):
            try:
                text = decoder.decode(chunk or b"", final=chunk is None)
            except UnicodeDecodeError as error:
                line += error.object[: error.start].decode(self.encoding, "replace").count("\n")
                raise UserError(
                    f"{self.name}, line {line}: not valid {self.encoding}. Save the file as UTF-8, "
                    f"or give its encoding, such as cp1252 or utf-16 ({_SETTING})."
                ) from None
            # UTF-16 without a BOM is often valid UTF-8, with a NUL beside each letter.
            if (nul := text.find("\0")) >= 0:
                line += text.count("\n", 0, nul)
                raise UserError(
                    f"{self.name}, line {line}: holds a NUL, so it is not {self.encoding} text. If it is UTF-16, "
                    f"give the encoding utf-16 or utf-16-le ({_SETTING}); if not, remove the NULs."
                )
            if text:
                line += text.count("\n")
                yield text

    def _settle_byte_order(self, chunks: Iterator[bytes]) -> bytes:
        """Name the byte order that the BOM states, since the plain codec would drop both. Returns what it read."""
        if self.encoding not in ("utf-16", "utf-32"):
            return b""
        head = b""
        while len(head) < 4 and (chunk := next(chunks, b"")):
            head += chunk
        for exact in (f"{self.encoding}-le", f"{self.encoding}-be"):
            if not head or head.startswith(BOM.encode(exact)):
                self.encoding = exact
                return head
        raise UserError(
            f"{self.name}, line 1: no {self.encoding} byte order mark. "
            f"Give the encoding {self.encoding}-le, {self.encoding}-be or utf-8, whichever it is ({_SETTING})."
        )

    def _chunks(self) -> Iterator[bytes]:
        try:
            with self._open() as stream:
                # read1 returns what has arrived, so a line typed on standard input is not held back.
                while chunk := stream.read1(BLOCK_BYTES):
                    yield chunk
        except FileNotFoundError:
            raise UserError(f"{self.name} does not exist. Check the path.") from None
        except IsADirectoryError:
            raise UserError(f"{self.name} is a folder. Name a text file.") from None
        except PermissionError:
            raise UserError(f"No permission to read {self.name}. Check its owner and mode.") from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if isinstance(error, OSError) and error.errno:
                raise UserError(f"Cannot read {self.name}: {error.strerror}. Check the path.") from None
            raise UserError(
                f"{self.name} is damaged, or is not a {Path(self.path).suffix} archive ({error}). "
                "Fetch it again, or drop the suffix if it is plain text."
            ) from None

    def _open(self) -> AbstractContextManager[io.BufferedIOBase]:
        if str(self.path) == "-":
            stdin: Any = sys.stdin.buffer
            return nullcontext(stdin)
        path = Path(self.path)
        unpack = COMPRESSIONS.get(path.suffix.lower())
        return unpack(path) if unpack else path.open("rb")


def _name(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)
