"""What decides a model's weights. Two configs that agree on it are one model."""

from pathlib import Path
from typing import Any

from sturdymt.config.schema import Config, Phase
from sturdymt.plugins import plugin_hashes
from sturdymt_models.noise.kinds import NEURAL_KINDS

# Of the network, the batch stream, the optimisers and the loop. Raise it when they give other weights.
TRAINING_VERSION = 2
NOISE_MODEL_VERSION = 1


def training_settings(root: Path, config: Config) -> dict[str, Any]:
    """Without the data and the baseline. The hardware's shape is left out, since the batch is global."""
    method, phase = config.method, config.phase
    schedule = set(Phase.model_fields) - phase.ignored
    unused = ["momentum"] if config.train.optimizer == "adam" else []
    settings: dict[str, Any] = {
        "version": TRAINING_VERSION,
        "direction": config.direction,
        "seed": config.seed,
        "model": config.model.model_dump(exclude_none=True),
        "max_tokens": config.segmentation.max_tokens,
        "method": method.model_dump(),
        "plugin": plugin_hashes(root, *config.training_plugins),
        "phase": phase.model_dump(include=schedule),
        "train": config.train.model_dump(exclude={*Phase.model_fields, "checkpoint_every", *unused}),
        "precision": config.cluster.precision,
    }
    if config.model.pretrained and not method.finetunes:
        return {key: settings[key] for key in ("version", "direction", "seed", "max_tokens")} | {
            "hf": config.model.pretrained
        }
    if not config.learns_noise:
        return settings
    # A noise model's vectors are among its data.
    editor = config.editor.model_dump(exclude={"vectors", *config.editor.unused_by(method.name)})
    own = {"noise_version": NOISE_MODEL_VERSION, "editor": editor, "lang": config.corpus.lang}
    return (settings if method.name in NEURAL_KINDS else {"method": method.name, "seed": config.seed}) | own


def data_settings(config: Config) -> dict[str, Any]:
    """Stands in for the training data's hashes in a plan that is made without data."""
    if config.learns_noise:
        vocabulary = [config.segmentation.size, config.editor.vectors] if config.method.name in NEURAL_KINDS else None
        return {"corpus": config.corpus.model_dump(exclude={"name"}), "vocabulary": vocabulary}
    noise = config.noise.model_dump(exclude=config.noise.ignored)
    return {
        "data": config.data.model_dump(exclude={"name", "lexicon"}),
        "segmentation": [config.segmentation.in_use, config.model.codes, config.model.prefix],
        "noise": [noise, config.data.lexicon] if config.method.noisy else None,
    }
