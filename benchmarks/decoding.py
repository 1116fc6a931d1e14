"""`sturdy translate` against a peer that runs the same weights."""

from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.environments import sturdy
from benchmarks.timing import OURS, Figures, Run, compare
from benchmarks.workload import decoded_model, distinct, multi30k, news, text_file, workspace
from sturdymt.evaluation.metrics import Scorer


def inputs(large: int, untuned: int) -> dict[str, Path]:
    captions = distinct(multi30k() / "train.de", large)
    texts = {"large": captions, "small": captions[:100], "news": distinct(news("de"), untuned)}
    return {name: text_file(f"{name}.de", lines) for name, lines in texts.items()}


def race(file: Path, options: Sequence[str], name: str, theirs: Callable[[Path], Run], rounds: int) -> Figures:
    """Lines a second of whole commands. `agreement` is the BLEU of one side's output against the other's."""
    outputs = {}

    def figures(side: str, done: Run) -> Figures:
        outputs[side] = done.lines
        return done.figures(len(done.lines))

    model = decoded_model()
    sides = {
        OURS: lambda: figures(OURS, sturdy(workspace(), "translate", model, file, *options)),
        name: lambda: figures(name, theirs(file)),
    }
    return compare(sides, rounds) | {"agreement": Scorer([outputs[name]]).score(outputs[OURS]).bleu}
