"""Seconds until the quick commands are done."""

from functools import partial
from statistics import median

from benchmarks.environments import sturdy
from benchmarks.timing import Figures, alternate
from benchmarks.workload import decoded_model, distinct, multi30k, text_file, workspace


def measure(rounds: int) -> Figures:
    line = text_file("line.de", distinct(multi30k() / "dev.de", 1))
    commands: dict[str, list[object]] = {
        "help": ["--help"],
        "translate": ["translate", decoded_model(), line],
        "noise": ["noise", line, "--kind", "key", "--rate", "0.1"],
        "score": ["score", line, "--ref", line],
    }

    def timed(arguments: list[object]) -> Figures:
        return sturdy(workspace(), *arguments).figures()

    runs = alternate({name: partial(timed, arguments) for name, arguments in commands.items()}, 3 * rounds)
    seconds = {name: [run["seconds"] for run in own] for name, own in runs.items()}
    return {"seconds": {name: {"median": median(own), "spread": [min(own), max(own)]} for name, own in seconds.items()}}
