"""Peak memory in MB: training against eole and over 2,000 steps, and streaming commands on ten times the input."""

from itertools import cycle, islice

from benchmarks.environments import sturdy
from benchmarks.timing import Figures
from benchmarks.training import Training
from benchmarks.workload import decoded_model, distinct, multi30k, text_file, training_only, workspace


def measure(rounds: int) -> Figures:
    """Once each: memory does not drift with the machine's load."""
    reference = Training("medium", 4096, steps=30)
    peaks = {"sturdymt": reference.ours()["peak_mb"], "eole": reference.eole(tuned=False)["peak_mb"]}
    settings = training_only(multi30k() / "train.de", multi30k() / "train.en")
    by_steps = {n: sturdy(workspace(), "train", "--force", *settings, f"train.steps={n}").peak_mb for n in (200, 2000)}
    captions = distinct(multi30k() / "train.de", 5000)  # both sizes have the same longest lines

    def by_lines(lines: int, *command: object) -> Figures:
        # Numbered, so that no line comes twice.
        texts = {n: (f"{line} {i}" for i, line in enumerate(islice(cycle(captions), n))) for n in (lines, 10 * lines)}
        return _growth({n: sturdy(workspace(), *command, text_file("long.de", t)).peak_mb for n, t in texts.items()})

    return {
        "reference_model": peaks,
        "steps": _growth(by_steps),
        "noise": by_lines(100_000, "noise", "--kind", "key", "--rate", "0.1", "--lang", "de"),
        "translate": by_lines(5000, "translate", decoded_model()),
    }


def _growth(peaks: dict[int, float]) -> Figures:
    return {"peak_mb": peaks, "growth": peaks[max(peaks)] / peaks[min(peaks)]}
