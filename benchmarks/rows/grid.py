"""Scoring a trained model on the whole grid, with significance. Ours also writes the report and the MLflow run."""

from benchmarks.environments import sturdy
from benchmarks.scripted import own_scores, score_directly
from benchmarks.timing import OURS, Figures, compare
from benchmarks.workload import DECODED, decoded_model, planned, workspace
from sturdymt.files import remove


def measure(rounds: int) -> Figures:
    model, trial = decoded_model(), planned(*DECODED)

    def ours() -> Figures:
        for made in (trial.folder / "scores", workspace() / "reports", workspace() / ".sturdy/reports"):
            remove(made)
        for tracked in (workspace() / "mlruns", *workspace().glob("mlflow.db*")):
            remove(tracked)
        done = sturdy(workspace(), "sweep", "methods", *DECODED, "method=baseline")
        return done.figures() | {"clean_bleu": own_scores(trial)["test clean 0"]}

    def direct() -> Figures:
        done, bleu = score_directly(workspace(), [model / "ctranslate2"], model / "sentencepiece.model", trial, True)
        return done.figures() | {"clean_bleu": bleu["test clean 0"][0]}

    return compare({OURS: ours, "direct": direct}, rounds)
