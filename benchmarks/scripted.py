"""The peers' side of a whole experiment: eole trains, CTranslate2 translates, and sacreBLEU scores."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.environments import peer
from benchmarks.machine import PRECISION
from benchmarks.timing import Run
from benchmarks.workload import multi30k
from sturdymt.trial.folder import Trial


def eole_phase(name: str, source: Path, steps: int, batch_size: int, rate: float, dropout: float) -> dict[str, Any]:
    """The initialisation and the schedule are the best that we found for it on dev."""
    training = {
        "compute_dtype": PRECISION,
        "param_init_method": "normal",
        "param_init": 0.07,
        "optim": "adamw",
        "weight_decay": 0.1,
        "decay_method": "cosine",
        "learning_rate": rate,
        "warmup_steps": steps // 10,
        "train_steps": steps,
        "save_checkpoint_steps": steps,
        "batch_size": batch_size,
        "dropout": [dropout],
    }
    return {"name": name, "source": source, "training": training}


def eole_train(folder: Path, model: dict[str, Any], vocabulary: int, phases: list[dict[str, Any]], seed: int) -> Run:
    """From raw Multi30k to a CTranslate2 model for each phase."""
    job = {"seed": seed, "model": model, "vocabulary": vocabulary, "phases": phases, "target": multi30k() / "train.en"}
    return peer("eole", "eole_job.py", folder, job | {"report_every": 100, "convert": True})


def score_directly(
    folder: Path, models: Sequence[Path], vocabulary: Path, like: Trial, significance: bool
) -> tuple[Run, dict[str, list[float]]]:
    """On the texts that `like` is scored on. Gives each model's BLEU, by `SPLIT NOISE RATE`."""
    sets = [
        {
            "name": f"{condition.split} {condition.noise} {condition.rate:g}",
            "source": like.root / condition.stored.path / condition.file,
            "reference": like.root / like.data.corpus.path / f"{condition.split}.en",
            "significance": significance and condition.split == "test",
        }
        for condition in like.data.conditions
    ]
    job = {"models": models, "vocabulary": vocabulary, "length_penalty": like.config.decoding.length_penalty}
    done = peer("ctranslate2", "ct2_direct.py", folder, "score", job | {"sets": sets})
    return done, json.loads(done.stdout)


def own_scores(trial: Trial) -> dict[str, float]:
    return {f"{c.split} {c.noise} {c.rate:g}": score.bleu for c, score in trial.grid.scores()}
