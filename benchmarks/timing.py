"""Timing whole commands, and comparing sides that take turns."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from sturdymt_models.errors import UserError

OURS = "sturdymt"
Figures = dict[str, Any]
Side = Callable[[], Figures]  # one run. Its figures include `speed`, for which more is better.

# A process inherits the peak memory of the one that starts it, so a small one starts each command and measures it.
_METER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - started, usage.ru_maxrss / 1024, file=file)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    stdout: str
    stderr: str

    def __add__(self, later: "Run") -> "Run":
        return Run(self.seconds + later.seconds, max(self.peak_mb, later.peak_mb), later.stdout, later.stderr)

    @property
    def lines(self) -> list[str]:
        return self.stdout.split("\n")[:-1]

    def figures(self, work: float = 1) -> Figures:
        return {"speed": work / self.seconds, "seconds": self.seconds, "peak_mb": self.peak_mb}


def run(command: Sequence[object], folder: Path, variables: Mapping[str, str], cores: int | None = None) -> Run:
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    with TemporaryDirectory() as scratch:
        meter, out, err = (Path(scratch, name) for name in ("meter", "out", "err"))
        whole = ["taskset", "--cpu-list", chosen, sys.executable, "-I", "-S", "-c", _METER, meter, *command]
        with out.open("wb") as stdout, err.open("wb") as stderr:
            done = subprocess.run([*map(str, whole)], cwd=folder, env=variables, stdout=stdout, stderr=stderr)
        if done.returncode:
            raise UserError(f"{' '.join(map(str, command))} failed:\n{err.read_text()[-3000:]}")
        seconds, peak_mb = map(float, meter.read_text().split())
        return Run(seconds, peak_mb, out.read_bytes().decode(), err.read_bytes().decode())


def alternate(sides: Mapping[str, Side], rounds: int) -> dict[str, list[Figures]]:
    """Every other round runs backwards, so that a machine that slows down favours nobody."""
    runs: dict[str, list[Figures]] = {name: [] for name in sides}
    for turn in range(rounds):
        for name in list(sides)[:: -1 if turn % 2 else 1]:
            runs[name].append(sides[name]())
            print(f"  {name}:", *(f"{key}={value:.5g}" for key, value in runs[name][-1].items()), file=sys.stderr)
    return runs


def compare(sides: Mapping[str, Side], rounds: int) -> Figures:
    """Our speed over the fastest peer's, in each round."""
    return ratios(alternate(sides, rounds))


def ratios(runs: dict[str, list[Figures]], peer: str | None = None) -> Figures:
    medians = {name: {key: median(r[key] for r in own) for key in own[0]} for name, own in runs.items()}
    peer = peer or max((name for name in runs if name != OURS), key=lambda name: medians[name]["speed"])
    each = [ours["speed"] / theirs["speed"] for ours, theirs in zip(runs[OURS], runs[peer], strict=True)]
    return {"ratio": median(each), "spread": [min(each), max(each)], "peer": peer, "medians": medians, "runs": runs}
