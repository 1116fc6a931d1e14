"""Our own beam search against Hugging Face's `generate`: the fastest native precision, beam 4."""

from pathlib import Path

from benchmarks.decoding import inputs, race
from benchmarks.environments import peer
from benchmarks.machine import PRECISION
from benchmarks.timing import Figures, Run
from benchmarks.workload import decoded_model, workspace

ATTENTION, BATCH = "eager", 192


def measure(rounds: int) -> Figures:
    def generate(file: Path) -> Run:
        arguments = decoded_model(), PRECISION, ATTENTION, BATCH, file
        return peer("transformers", "marian.py", workspace(), "translate", *arguments)

    ours = ["--decoder", "torch", "--precision", "bfloat16"]
    cases = {name: race(file, ours, "generate", generate, rounds) for name, file in inputs(4000, 500).items()}
    return cases.pop("large") | {"cases": cases}
