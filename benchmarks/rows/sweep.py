"""The `methods` sweep with `baseline` and `ft`, from raw text to scores on the whole grid, with significance.

The script gets our noisy texts for nothing, and writes no report and no MLflow run.
"""

import time
from itertools import chain
from statistics import fmean

from benchmarks.environments import sturdy
from benchmarks.machine import THREADS
from benchmarks.scripted import eole_phase, eole_train, own_scores, score_directly
from benchmarks.stepping import Stepper
from benchmarks.timing import OURS, Figures, compare
from benchmarks.training import EOLE_PADDING
from benchmarks.workload import MULTI30K, multi30k, new_workspace, planned, scratch
from sturdymt.inference.card import read_training
from sturdymt.inference.translator import Translator
from sturdymt.trial.folder import Trial

COMMAND = ["sweep", "methods", *MULTI30K, "method=baseline,ft"]
CLEAN, NOISY = "test clean 0", "test natural 0.3"


def measure(rounds: int) -> Figures:
    return compare({OURS: _ours, "eole": _script}, rounds)


def _ours() -> Figures:
    with new_workspace() as folder:
        done, again = sturdy(folder, *COMMAND), sturdy(folder, *COMMAND)
        tuned = planned(*MULTI30K, "method=ft", root=folder)
        assert tuned.baseline
        bare = _bare_seconds(tuned.baseline) + _bare_seconds(tuned)
        in_loop = sum(p["seconds"] for trial in (tuned.baseline, tuned) for p in read_training(trial.model)["curve"])
        bleu = {"baseline_clean_bleu": own_scores(tuned.baseline)[CLEAN], "ft_noisy_bleu": own_scores(tuned)[NOISY]}
    times = {
        "seconds": done.seconds,
        "over_bare": done.seconds / bare,
        "in_loop_seconds": in_loop,
        "cached_seconds": again.seconds,
    }
    return {"speed": 1 / done.seconds, **times, **bleu}


def _bare_seconds(trial: Trial) -> float:
    """Its training steps in a bare loop, from a sample of them, and decoding each distinct line once."""
    stepper = Stepper(trial)
    step_seconds = fmean([stepper.step(step)["seconds"] for step in range(1, 151)][30:])
    stepper.engine.close()
    lines = dict.fromkeys(chain.from_iterable(map(trial.grid.sources, trial.data.conditions)))
    translator, started = Translator.load(trial.model, trial.config.decoding, THREADS), time.perf_counter()
    translator.translate(lines)
    return time.perf_counter() - started + step_seconds * trial.config.phase.steps


def _script() -> Figures:
    like = planned(*MULTI30K, "method=ft")
    config, noisy = like.config, like.data.noisy
    assert noisy
    batch, dropout = round(config.train.batch_tokens * EOLE_PADDING), config.model.dropout
    phases = [
        eole_phase("baseline", multi30k() / "train.de", config.train.steps, batch, 5e-3, dropout),
        eole_phase("ft", like.root / noisy.path / "train.de", config.finetune.steps, batch, 2e-3, dropout),
    ]
    with scratch() as folder:
        trained = eole_train(folder, config.model.model_dump(), config.segmentation.size, phases, config.seed)
        models = [folder / "baseline-ct2", folder / "ft-ct2"]
        scored, bleu = score_directly(folder, models, folder / "sentencepiece.model", like, significance=True)
    return (trained + scored).figures() | {"baseline_clean_bleu": bleu[CLEAN][0], "ft_noisy_bleu": bleu[NOISY][1]}
