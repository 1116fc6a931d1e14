"""Where a corpus's raw text comes from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from os.path import expanduser
from pathlib import Path
from typing import Any

from sturdymt.config.schema import Config
from sturdymt.data import downloads
from sturdymt.data.demo import corpus as demo
from sturdymt.data.reader import read_aligned
from sturdymt.data.store import Store
from sturdymt_models.errors import UserError

SPLITS = ("train", "dev", "test")
DEMO_SIZES = {"train": 12000, "dev": 200, "test": 300}


@dataclass(frozen=True)
class Source:
    languages: list[str]  # sorted, so that both directions share one corpus and one vocabulary
    identity: dict[str, Any]  # changes whenever the text does
    pairs: Callable[[str], Iterable[tuple[str, ...]]]  # of a split, in the order of `languages`


def check_languages(config: Config) -> None:
    known = {"demo": ("de", "en"), "multi30k": downloads.LANGUAGES}.get(config.data.source)
    if known and not {config.source, config.target} <= {*known}:
        raise UserError(f"data={config.data.source} has only {', '.join(known)}. Change direction={config.direction}.")


def find_source(store: Store, config: Config) -> Source:
    data, languages = config.data, sorted((config.source, config.target))
    if data.source == "demo":
        generate = cache(lambda: demo.generate(DEMO_SIZES))
        return Source(
            languages,
            {"demo": demo.VERSION, "sizes": DEMO_SIZES},
            lambda split: ((pair["de"], pair["en"]) for pair in generate()[split]),
        )
    if data.source == "multi30k":
        files = {split: [downloads.multi30k(split, lang) for lang in languages] for split in SPLITS}
    else:
        files = {split: [_own_file(store.root, config, split, lang) for lang in languages] for split in SPLITS}
    identity = {split: [store.source_md5(path) for path in paths] for split, paths in files.items()}
    return Source(
        languages, identity | {"encoding": data.encoding}, lambda split: read_aligned(files[split], data.encoding)
    )


def find_error_list(store: Store, config: Config) -> Path:
    if config.data.lexicon is None:
        return downloads.error_list(config.source)
    path = store.root / expanduser(config.data.lexicon)
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check data.lexicon.")
    return path


def _own_file(root: Path, config: Config, split: str, lang: str) -> Path:
    setting = getattr(config.data, split)
    if isinstance(setting, dict):
        if lang not in setting:
            raise UserError(f"data.{split} has no file for {lang!r}. Set data.{split}.{lang}, or change direction.")
        path = root / expanduser(setting[lang])
        if not path.is_file():
            raise UserError(f"There is no file {path}. Check data.{split}.{lang}.")
        return path
    plain = root / expanduser(f"{setting}.{lang}")
    for suffix in ("", ".gz", ".xz", ".bz2"):
        if (path := Path(f"{plain}{suffix}")).is_file():
            return path
    raise UserError(
        f"There is no file {plain}. data.{split} is the path before .{lang}; or name the file with data.{split}.{lang}."
    )
