"""The data stages of `dvc.yaml`.

Their text goes to the store that sweeps share, where each folder has a `.dvc` file of its own. A stage's output in
`pipeline/` lists those folders and their hashes, which is what the next stage depends on.
"""

import glob
from collections.abc import Callable
from os.path import expanduser
from pathlib import Path
from typing import Any

import sturdymt
import sturdymt_models
from sturdymt.config.schema import Config
from sturdymt.config.sweeps import Sweep
from sturdymt.data.corpus import corpus
from sturdymt.data.hub import model_identity
from sturdymt.data.sources import find_error_list, find_source
from sturdymt.data.store import Store, Stored, open_store
from sturdymt.data.versioning import tracked_hash
from sturdymt.data.vocabulary import source_vocabulary, vocabulary
from sturdymt.files import digest, file_md5, write_record
from sturdymt.plugins import plugin_hashes
from sturdymt.sweep.graph import graph, make_trials
from sturdymt.workspace import Workspace
from sturdymt_models.noise.mixtures import needs_list

FORMAT = 1

DATA_STAGES = ("corpus", "vocabulary", "noise")


def write_inputs(workspace: Workspace, sweep: Sweep) -> None:
    """Write down what each stage reads that DVC cannot see: files anywhere on disk, composed presets, and code."""
    store, code = Store(workspace.root, None), _code()
    each = [_inputs(store, node.config) for node in graph(workspace, sweep)]
    for stage in each[0]:
        distinct = {digest(inputs[stage]): inputs[stage] for inputs in each}
        content = {"code": code, "inputs": list(distinct.values())}
        write_record(workspace.root / "pipeline" / "inputs" / f"{stage}.json", FORMAT, content)


def run_data_stage(workspace: Workspace, sweep: Sweep, stage: str, made: Callable[[Stored], None]) -> None:
    """`noise` needs the sweep's noise models to be trained."""
    with open_store(workspace, made) as store:
        nodes = graph(workspace, sweep)
        for config in (node.config for node in nodes):
            text = corpus(store, config)
            for make in (vocabulary, source_vocabulary) if stage == "vocabulary" and not config.learns_noise else ():
                make(store, config, text)
        if stage == "noise":
            make_trials(store, nodes)
    folders = {
        path.as_posix(): {"md5": tracked_hash(workspace.root / path)} | stored.summary
        for path, stored in store.used.items()
    }
    write_record(workspace.root / "pipeline" / f"{stage}.json", FORMAT, folders)


def _inputs(store: Store, config: Config) -> dict[str, Any]:
    source, noisy = find_source(store, config), config.method.noisy
    kinds = {*config.evaluation.kinds, config.evaluation.dev_kind, *([config.noise.kind] if noisy else [])}
    kinds = set() if config.learns_noise else kinds
    return {
        "corpus": {
            "languages": source.languages,
            "text": source.identity,
            "limit": [config.data.max_characters, config.data.max_words, config.data.dev_lines],
        },
        "vocabulary": config.segmentation.in_use
        | {"source": config.source, "model": config.model.pretrained and model_identity(store, config)},
        "noise": config.model_dump(include={"direction", "evaluation", *(("noise", "seed") if noisy else ())})
        | {"plugins": plugin_hashes(store.root, *config.plugins)}
        | {"protect": config.noise.protect, "whole_list": config.noise.whole_list}
        | {"editor": config.model_dump(include={"editor", "model", "train", "seed"}) if config.learns_noise else None}
        | {"files": [store.source_md5(file) for file in _further_files(store.root, config)]}
        | {"error_list": store.source_md5(find_error_list(store, config)) if any(map(needs_list, kinds)) else None},
    }


def _further_files(root: Path, config: Config) -> list[Path]:
    """Each setting names a file, a folder, or the path before a suffix."""
    named = [config.noise.model, config.editor.vectors, *config.evaluation.real, *config.corpus.listed("clean")]
    paths = [root / expanduser(name) for name in named if isinstance(name, str)]
    near = (
        file for path in paths for file in (path, *path.glob("*"), *path.parent.glob(f"{glob.escape(path.name)}.*"))
    )
    return sorted(filter(Path.is_file, near))


def _code() -> str:
    """Any change makes DVC run the stages. Their own keys then decide whether there is anything to make."""
    folders = [Path(package.__path__[0]) for package in (sturdymt, sturdymt_models)]
    return digest([file_md5(file) for folder in folders for file in sorted(folder.rglob("*.py"))])
