"""`sturdy translate` against CTranslate2 called directly: int8, beam 4."""

from pathlib import Path

from benchmarks.decoding import inputs, race
from benchmarks.environments import peer
from benchmarks.timing import Figures, Run
from benchmarks.workload import decoded_model, workspace


def measure(rounds: int) -> Figures:
    model = decoded_model() / "ctranslate2", decoded_model() / "sentencepiece.model"

    def direct(file: Path) -> Run:
        return peer("ctranslate2", "ct2_direct.py", workspace(), "translate", *model, "int8", file)

    cases = {name: race(file, [], "ctranslate2", direct, rounds) for name, file in inputs(20_000, 1000).items()}
    return cases.pop("large") | {"cases": cases}
