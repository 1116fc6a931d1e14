"""What decides a model's weights. Two configs that agree on it are one model."""

from pathlib import Path
from typing import Any

from sturdymt.config.schema import Config, Phase
from sturdymt.files import file_md5
from sturdymt.sweep.plugins import plugin_files

# Of the network, the batch stream, the optimisers and the loop. Raise it when they give other weights.
TRAINING_VERSION = 2


def training_settings(root: Path, config: Config) -> dict[str, Any]:
    """Without the data and the baseline. The hardware's shape is left out, since the batch is global."""
    method, phase = config.method, config.phase
    schedule = set(Phase.model_fields) - phase.ignored
    unused = [] if config.train.optimizer == "muon" else ["momentum"]
    return {
        "version": TRAINING_VERSION,
        "direction": config.direction,
        "seed": config.seed,
        "model": config.model.model_dump(),
        "max_tokens": config.segmentation.max_tokens,
        "method": method.model_dump(),
        "plugin": {name: file_md5(file) for name, file in plugin_files(root, method.target).items()},
        "phase": phase.model_dump(include=schedule),
        "train": config.train.model_dump(exclude={*Phase.model_fields, "checkpoint_every", *unused}),
        "precision": config.cluster.precision,
    }


def data_settings(config: Config) -> dict[str, Any]:
    """Stands in for the training data's hashes in a plan that is made without data."""
    noise = config.noise.model_dump(exclude=set() if config.noise.rate is None else {"sentences"})
    return {
        "data": config.data.model_dump(exclude={"name", "lexicon"}),
        "segmentation": config.segmentation.in_use,
        "noise": [noise, config.data.lexicon] if config.method.noisy else None,
    }
