"""`sturdy noise --kind key --rate 0.1` against multypo, on one core."""

from itertools import cycle, islice
from pathlib import Path

from benchmarks.environments import peer, sturdy
from benchmarks.timing import OURS, Figures, Run, compare
from benchmarks.workload import multi30k, news, text_file, workspace
from sturdymt.data.reader import read_lines


def measure(rounds: int) -> Figures:
    captions = list(read_lines(multi30k() / "train.en"))
    files = {
        "large": text_file("million.en", islice(cycle(captions), 1_000_000)),
        "small": text_file("thousand.en", captions[:1000]),
        "news": news("en"),
    }
    cases = {name: _race(file, rounds) for name, file in files.items()}
    return cases.pop("large") | {"cases": cases}


def _race(file: Path, rounds: int) -> Figures:
    clean = file.read_text().split()

    def figures(done: Run) -> Figures:
        changed = sum(a != b for a, b in zip(clean, done.stdout.split(), strict=True))
        return done.figures(len(done.lines)) | {"achieved_rate": changed / len(clean)}

    sides = {
        OURS: lambda: figures(sturdy(workspace(), "noise", file, "--kind", "key", "--rate", "0.1", cores=1)),
        "multypo": lambda: figures(peer("multypo", "multypo_noise.py", workspace(), file, cores=1)),
    }
    return compare(sides, rounds)
