"""A user's command that reads lines and writes as many."""

import os
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from sturdymt.files import digest
from sturdymt.redaction import redact
from sturdymt_models.errors import UserError

PREFIX = "cmd:"
MOST_GROWTH = 100  # output bytes for each of the input


@dataclass(frozen=True)
class Command:
    line: str  # for the shell
    timeout: float  # seconds without any output

    @property
    def name(self) -> str:
        """The program and its script. Anything else could be a key, or tell where the user's files lie."""
        words = self.line.split()
        known = takewhile(lambda word: shutil.which(word) or os.path.isfile(word), words[:2])  # noqa: PTH113
        plain = [Path(word).name for word in known]
        return PREFIX + " ".join([*plain, *[f"…{digest(self.line)[:6]}"] * (plain != words)])

    def translate(self, lines: Sequence[str]) -> list[str]:
        with TemporaryFile() as given, TemporaryFile() as complaints:
            size = given.write("".join(f"{line}\n" for line in lines).encode())
            given.seek(0)
            streams = {"stdin": given, "stdout": subprocess.PIPE, "stderr": complaints}
            with subprocess.Popen(self.line, shell=True, start_new_session=True, **streams) as process:  # type: ignore[call-overload]
                try:
                    output = self._read(process, len(lines), MOST_GROWTH * size + (1 << 20))
                finally:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
            if code := process.returncode:
                how = f"exited with status {code}" if code > 0 else f"was ended by signal {-code}"
                raise UserError(f"{self.name} {how}, so nothing was scored.{_last_words(complaints)}")
        try:
            text = output.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise UserError(f"{self.name} did not write UTF-8. Pipe its output through iconv.") from None
        if len(written := text.removesuffix("\n").split("\n") if text else []) != len(lines):
            raise self._miscounted(len(lines), f"{len(written):,}")
        return written

    def _read(self, process: "subprocess.Popen[bytes]", lines: int, most: int) -> bytearray:
        assert process.stdout
        output, count, heard, pipes = bytearray(), 0, time.monotonic(), [process.stdout]
        while time.monotonic() - heard < self.timeout:
            ended = process.poll() is not None
            if not select.select(pipes, [], [], 0 if ended else 0.02)[0]:
                if ended:  # though something that it left behind may hold the pipe open
                    return output
            elif block := os.read(process.stdout.fileno(), 1 << 16):
                output += block
                count, heard = count + block.count(b"\n"), time.monotonic()
                if count > 2 * lines + 1000 or len(output) > most:
                    raise self._miscounted(lines, "far more text")
            else:
                pipes = []
        raise UserError(
            f"{self.name} wrote nothing for {self.timeout:g} s, and was stopped. If it is slow, raise --timeout."
        )

    def _miscounted(self, given: int, got: str) -> UserError:
        return UserError(
            f"{self.name} was given {given:,} lines and wrote {got}, so nothing was scored.\n"
            "It must write one line to stdout for each line of stdin, and anything else to stderr."
        )


def _last_words(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - 2000))
    said = redact(file.read().decode(errors="replace")).strip().rpartition("\n")[2]
    return f"\nIt said: {said[-300:]}" if said else ""
