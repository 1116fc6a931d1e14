"""What decides a model's weights. Two configs that agree on it are one model."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from sturdymt.config.schema import Config, Phase
from sturdymt.files import file_md5
from sturdymt_models.errors import UserError

# Of the network, the batch stream, the optimisers and the loop. Raise it when they give other weights.
TRAINING_VERSION = 1


def training_settings(root: Path, config: Config) -> dict[str, Any]:
    """Without the data and the baseline. The hardware's shape is left out, since the batch is global."""
    method, phase = config.method, config.phase
    schedule = set(Phase.model_fields) - (set() if phase.schedule == "staircase" else {"stairs"})
    return {
        "version": TRAINING_VERSION,
        "direction": config.direction,
        "seed": config.seed,
        "model": config.model.model_dump(),
        "max_tokens": config.segmentation.max_tokens,
        "method": method.model_dump(),
        "plugin": {name: file_md5(file) for name, file in plugin_files(root, method.target).items()},
        "phase": phase.model_dump(include=schedule),
        "train": config.train.model_dump(exclude={*Phase.model_fields, "checkpoint_every"}),
        "precision": config.cluster.precision,
    }


def data_settings(config: Config) -> dict[str, Any]:
    """Stands in for the training data's hashes in a plan that is made without data."""
    noise = config.noise.model_dump(exclude=set() if config.noise.rate is None else {"sentences"})
    return {
        "data": config.data.model_dump(exclude={"name", "lexicon"}),
        "segmentation": config.segmentation.model_dump(),
        "noise": [noise, config.data.lexicon] if config.method.noisy else None,
    }


@cache
def plugin_files(root: Path, target: str) -> dict[str, Path]:
    """The source of a user's objective and of the workspace's modules that it imports. None of them is run."""
    module = target.rpartition(".")[0]
    if not (files := dict(_files(module, [*sys.path, str(root)]))).get(module):
        raise UserError(f"method._target_={target} names no module. Write MODULE.CLASS, with MODULE.py in {root}.")
    if module.startswith("sturdymt_models."):
        return {}  # method.version stands for a built-in one
    waiting = list(files.items())
    while waiting:
        for imported in _imports(*waiting.pop()):
            new = [(name, file) for name, file in _files(imported, [str(root)]) if name not in files]
            files.update(new)
            waiting += new
    return files


def _files(module: str, folders: list[str]) -> Iterator[tuple[str, Path]]:
    """The source files that importing a module runs: its packages', then its own."""
    parts = module.split(".")
    for depth, part in enumerate(parts, 1):
        if not (spec := PathFinder.find_spec(part, folders)):
            return
        if spec.origin and spec.origin.endswith(".py"):
            yield ".".join(parts[:depth]), Path(spec.origin)
        folders = [str(Path(folder, part)) for folder in folders]


def _imports(module: str, file: Path) -> Iterator[str]:
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    try:
        for node in ast.walk(ast.parse(file.read_bytes(), file)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{source}.{alias.name}" for alias in node.names)
    except (SyntaxError, ImportError) as error:
        raise UserError(f"{file} cannot be imported: {error}.") from None
