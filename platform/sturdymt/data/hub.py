"""The files of a Hugging Face model: from a folder, or downloaded once from the Hub."""

import json
import shutil
from contextlib import suppress
from functools import cache, partial
from os.path import expanduser
from pathlib import Path

from sturdymt.config.schema import Config
from sturdymt.data.downloads import may_download
from sturdymt.data.store import Store, Stored, Summary
from sturdymt_models.errors import UserError
from sturdymt_models.segmentation.pretrained import Tokenizer, load_tokenizer, transformers

VERSION = 1
CONFIG = "config.json"
_TOKENIZER = ["*.json", "*.model", "*.spm", "merges.txt", "vocab.txt"]
_OURS = ("model.json", "training.json", "manifest.json", Tokenizer.FILE)


def model_files(name: str, root: Path, trusted: bool = False, weights: bool = True) -> list[Path]:
    """`name` is a folder, or NAME or NAME@REVISION on the Hub. Pickled weights never come, and code only if trusted."""
    patterns = [*_TOKENIZER, *["*.safetensors"] * weights, *["*.py"] * trusted]
    folder = root / expanduser(name)
    if not folder.is_dir():
        if name.startswith((".", "/", "~")):
            raise UserError(f"There is no folder {folder}. Check hf:{name}.")
        folder = _download(name, tuple(patterns), may_download())
    files = sorted({file for pattern in patterns for file in folder.glob(pattern) if file.name not in _OURS})
    if not weights:
        return files
    if folder / CONFIG not in files:
        raise UserError(f"hf:{name} has no {CONFIG}, so it is no transformers model. Check the name.")
    if not any(file.suffix == ".safetensors" for file in files):
        raise UserError(
            f"hf:{name} has no safetensors weights, and loading pickled ones could run code.\nName a revision that "
            f"has them, as in hf:{name}@refs/pr/1, or load the model yourself and save_pretrained it to a folder."
        )
    return files


def pretrained_tokenizer(
    name: str, folder: Path, direction: str, codes: str | None, prefix: str | None, trusted: bool = False
) -> Tokenizer:
    from sturdymt_models.segmentation.framing import framing

    try:
        config = json.loads((folder / CONFIG).read_bytes()) if (folder / CONFIG).exists() else {}
        if "auto_map" in config and config.get("model_type") not in transformers().CONFIG_MAPPING and not trusted:
            raise UserError(
                f"{name} needs code of its own, which was not run. If you trust it, give --trust-remote-code to "
                "`sturdy audit` or `sturdy translate`."
            )
        if config.get("model_type") in transformers().CONFIG_MAPPING and not (
            config.get("is_encoder_decoder", transformers().CONFIG_MAPPING[config["model_type"]]().is_encoder_decoder)
        ):
            raise UserError(f"{name} is no encoder-decoder. To audit another kind of model, wrap it in a cmd:.")
        tokenizer = load_tokenizer(folder, trusted)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"The tokeniser of {name} does not load: {' '.join(str(error).split())[:300]}") from error
    return Tokenizer(tokenizer, framing(tokenizer, config, direction, codes, prefix))


def stored_model(store: Store, config: Config) -> Stored:
    """A copy among the data, so that DVC versions it and workers need no Hub."""
    model = config.model
    files = model_files(str(model.pretrained), store.root)

    def build(folder: Path) -> Summary:
        tokenizer = pretrained_tokenizer(
            f"hf:{model.pretrained}", files[0].parent, config.direction, model.codes, model.prefix
        )
        for file in files:
            shutil.copyfile(file, folder / file.name)
        tokenizer.save(folder)
        return {"pieces": len(tokenizer)}

    return store.get(f"pretrained/{config.direction}", model_identity(store, config), build)


def model_identity(store: Store, config: Config) -> dict[str, object]:
    files = {file.name: store.source_md5(file) for file in model_files(str(config.model.pretrained), store.root)}
    return {"version": VERSION, "files": files, "frame": [config.direction, config.model.codes, config.model.prefix]}


@cache
def _download(name: str, patterns: tuple[str, ...], allowed: bool) -> Path:
    """If the Hub cannot be reached, a copy in its cache will do."""
    transformers()
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")
    fetch = partial(
        snapshot_download, repository, revision=revision or None, allow_patterns=[*patterns], ignore_patterns="*/*"
    )
    try:
        return Path(str(fetch(local_files_only=not allowed)))
    except Exception as error:  # its HTTP client has errors of its own
        with suppress(OSError, ValueError):
            return Path(str(fetch(local_files_only=True)))
        raise UserError(
            f"hf:{name} is no folder, and the Hugging Face Hub did not give it ({type(error).__name__}).\n"
            "Check the name, the network and, for a private model, HF_TOKEN."
        ) from error
