"""Opening a translator by its name: our folder, a CTranslate2 folder, or hf:NAME."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from sturdymt.config.schema import Decoding, two_languages
from sturdymt.data.downloads import cache_folder
from sturdymt.files import CARD, digest, written_aside
from sturdymt.inference.card import CONVERTED
from sturdymt.inference.decoders import Ctranslate2Decoder, Decoder, TransformersDecoder
from sturdymt.inference.translator import Translator, loading
from sturdymt_models.errors import UserError
from sturdymt_models.segmentation.bpe import Bpe
from sturdymt_models.segmentation.pretrained import Frame
from sturdymt_models.segmentation.sides import Sides

HUB = "hf:"
MAX_TOKENS = 256


@dataclass(frozen=True)
class Foreign:
    """What a model that we did not save cannot tell us."""

    direction: str | None = None
    codes: str | None = None
    prefix: str | None = None
    tokenizer: str | None = None  # of a CTranslate2 folder that holds none
    trusted: bool = False  # whether the model's own code may run
    root: Path = Path()


def open_translator(name: str, settings: Decoding, threads: int, options: Foreign) -> Translator:
    folder = options.root / name
    if name.startswith(HUB):
        with loading(name):
            return _from_hub(name, settings, threads, options)
    if (folder / CONVERTED).is_file() and not (folder / CARD).is_file():
        with loading(name):
            return _from_ctranslate2(folder, settings, threads, options)
    if not (folder / CARD).is_file() and (folder / "config.json").is_file():
        raise UserError(f"{name} looks like a Hugging Face model. Write hf:{name}.")
    translator = Translator.load(folder, settings, threads)
    if options.direction not in (None, translator.direction):
        raise UserError(f"{name} translates {translator.direction}, not {options.direction}. Drop --direction.")
    return translator


def _from_hub(name: str, settings: Decoding, threads: int, options: Foreign) -> Translator:
    from sturdymt.data.hub import model_files, pretrained_tokenizer
    from sturdymt.inference.pretrained import converts_pretrained

    direction = _direction(name, options)
    files = model_files(name.removeprefix(HUB), options.root, options.trusted)
    folder = files[0].parent
    tokenizer = pretrained_tokenizer(name, folder, direction, options.codes, options.prefix, options.trusted)
    sides = Sides(tokenizer, tokenizer.for_targets)
    decoder: Decoder = (
        Ctranslate2Decoder(_converted(files), sides, settings, threads, tokenizer.frame)
        if settings.decoder == "ctranslate2" and converts_pretrained(folder)
        else TransformersDecoder(folder, tokenizer, settings, options.trusted)
    )
    return Translator(sides, decoder, direction, MAX_TOKENS, threads)


def _converted(files: list[Path]) -> Path:
    """In the cache, until a file of the model changes."""
    from importlib.metadata import version

    from sturdymt.inference.pretrained import convert_pretrained

    facts = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    home = cache_folder() / "converted" / digest(str(files[0].parent.resolve()))
    folder = home / digest([version("ctranslate2"), facts])
    home.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(home.with_suffix(".lock")):
        if not (folder / CONVERTED).is_file():
            shutil.rmtree(home, ignore_errors=True)
            with written_aside(folder) as aside:
                convert_pretrained(files[0].parent, aside)
    return folder


def _from_ctranslate2(folder: Path, settings: Decoding, threads: int, options: Foreign) -> Translator:
    from sturdymt.data.hub import model_files, pretrained_tokenizer

    direction = _direction(str(folder), options)
    name = (options.tokenizer or str(folder.resolve())).removeprefix(HUB)
    given = options.root / name
    files = [given] if given.is_file() else model_files(name, options.root, options.trusted, weights=False)
    pieces = [file for file in files if file.suffix in (".model", ".spm") or file == given]
    config = json.loads((folder / "config.json").read_bytes()) if (folder / "config.json").exists() else {}
    if any(file.name in ("tokenizer_config.json", "tokenizer.json") for file in files):
        if config.get("loader") in ("T5Loader", "MT5Loader") and options.prefix is None and not options.tokenizer:
            raise UserError(f"{folder} is a T5 model. Give its task with --prefix, or its origin with --tokenizer.")
        own = pretrained_tokenizer(name, files[0].parent, direction, options.codes, options.prefix, options.trusted)
        sides, frame = Sides(own, own.for_targets), own.frame
        frame = frame._replace(after=()) if config.get("add_source_eos") else frame
    elif "loader" in config:  # such a model expects what its own tokeniser adds
        raise UserError(f"{folder} was converted from a Hugging Face model. Give --tokenizer hf:NAME of that model.")
    elif len(pieces) == 1 or [file.name for file in pieces] == ["source.spm", "target.spm"]:
        sides = Sides(Bpe(pieces[0].read_bytes()), Bpe(pieces[-1].read_bytes()))
        frame = Frame(before=(options.prefix or "").split())
    else:
        raise UserError(
            f"{folder} does not say how its text is segmented. Give --tokenizer: hf:NAME, a SentencePiece file, or a "
            "folder with source.spm and target.spm.\nFor any other segmentation, wrap the model in a cmd:."
        )
    return Translator(
        sides, Ctranslate2Decoder(folder, sides, settings, threads, frame), direction, MAX_TOKENS, threads
    )


def _direction(name: str, options: Foreign) -> str:
    if not options.direction:
        raise UserError(f"{name} needs its languages. Give --direction, as in --direction en-de.")
    two_languages(options.direction)
    return options.direction
