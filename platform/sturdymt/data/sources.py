"""Where a corpus's raw text comes from."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from os.path import expanduser
from pathlib import Path
from typing import Any

from sturdymt.config.data import SPLITS, Entry, is_public
from sturdymt.config.schema import Config
from sturdymt.data import downloads
from sturdymt.data.demo import corpus as demo
from sturdymt.data.formats.choice import format_by_suffix, read_pairs
from sturdymt.data.formats.layout import Layout, Pair
from sturdymt.data.own_files import aligned_file, own_files
from sturdymt.data.public import check_public, public_files
from sturdymt.data.store import Store
from sturdymt_models.errors import UserError

DEMO_SIZES = {"train": 12000, "dev": 200, "test": 300}


@dataclass(frozen=True)
class Part:
    identity: dict[str, Any]
    read: Callable[[], Iterable[Pair | None]]


@dataclass(frozen=True)
class Source:
    languages: list[str]  # sorted, so that both directions share one corpus and one vocabulary
    parts: dict[str, list[Part]]  # by split; one that has none is held out from the training text
    held_out: int  # the most pairs in such a split

    @property
    def identity(self) -> dict[str, Any]:
        """Changes whenever the text does."""
        return {split: [part.identity for part in parts] or self.held_out for split, parts in self.parts.items()}

    def pairs(self, split: str) -> Iterator[Pair | None]:
        """In the order of `languages`. None stands for a record that lacks one of them."""
        for part in self.parts[split]:
            yield from part.read()


def check_languages(config: Config) -> None:
    for split in SPLITS:
        key = f"data.{split}" if getattr(config.data, split) else "data"
        for name in filter(is_public, config.data.entries(split)):
            check_public(key, str(name), split, config.source, config.target)


def find_source(store: Store, config: Config) -> Source:
    check_languages(config)
    parts = {
        split: [part for entry in config.data.entries(split) for part in _parts(store, config, split, entry)]
        for split in SPLITS
    }
    return Source(sorted((config.source, config.target)), parts, config.data.held_out)


def find_error_list(store: Store, config: Config) -> Path:
    if config.data.lexicon is None:
        return downloads.error_list(config.source)
    path = store.root / expanduser(config.data.lexicon)
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check data.lexicon.")
    return path


def _parts(store: Store, config: Config, split: str, entry: Entry) -> list[Part]:
    data, languages = config.data, sorted((config.source, config.target))
    if not is_public(entry):
        layout = Layout(languages, data.columns, data.encoding, data.format)
        return [_files(store, paths, layout) for paths in own_files(store.root, f"data.{split}", entry, languages)]
    name = str(entry)
    if getattr(data, split) and all(aligned_file(store.root / name, lang) for lang in languages):
        raise UserError(
            f"{name} names both a public set and your files. For yours, write data.{split}=./{name}; "
            "for the public set, move yours."
        )
    if name == "demo":
        return [Part({"demo": demo.VERSION, "size": DEMO_SIZES[split]}, partial(_demo, split))]
    layout = Layout(languages)
    if name == "tatoeba":
        layout = Layout(languages, {lang: "1" if lang == "en" else "2" for lang in languages}, format="tsv")
    return [_files(store, paths, layout) for paths in public_files(name, split, config.source, config.target)]


def _files(store: Store, paths: list[Path], layout: Layout) -> Part:
    files = [[store.source_md5(path), format_by_suffix(path)] for path in paths]
    return Part({"files": files, **asdict(layout)}, partial(read_pairs, paths, layout))


def _demo(split: str) -> Iterator[Pair]:
    return ((pair["de"], pair["en"]) for pair in demo.generate({split: DEMO_SIZES[split]})[split])
