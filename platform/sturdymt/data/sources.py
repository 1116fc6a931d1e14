"""Where a corpus's raw text comes from."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from os.path import expanduser
from pathlib import Path
from typing import Any

from sturdymt.config.corpus import CLEAN, NOISY
from sturdymt.config.data import SPLITS, Entry, is_public
from sturdymt.config.schema import Config
from sturdymt.data import downloads
from sturdymt.data.formats.layout import Layout, Pair
from sturdymt.data.formats.tokenised import detokenise
from sturdymt.data.noise_sources import correction_parts, with_partners
from sturdymt.data.own_files import aligned_file, own_files
from sturdymt.data.own_translations import LABEL, source_only, sources_of, translated
from sturdymt.data.parts import Pairs, changed, detokenised, file_part, public_parts
from sturdymt.data.public import check_public
from sturdymt.data.store import Store
from sturdymt_models.errors import UserError


@dataclass(frozen=True)
class Source:
    languages: list[str]  # sorted, so that both directions share one corpus and one vocabulary
    parts: dict[str, list[Pairs]]  # by split; one that has none is held out from the training text
    held_out: int  # the most pairs in such a split
    counts: Counter[str]  # of finding partners, once the text has been read

    @property
    def identity(self) -> dict[str, Any]:
        """Changes whenever the text does."""
        return {split: [part.identity for part in parts] or self.held_out for split, parts in self.parts.items()}

    def by_model(self, split: str) -> bool:
        """Whether any of its targets are a model's own translations."""
        return any(LABEL in part.identity for part in self.parts[split] or self.parts["train"])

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
    unaligned, counts = config.learns_noise and config.corpus.unaligned, Counter[str]()
    parts = {
        split: [part for entry in config.data.entries(split) for part in _with_targets(store, config, split, entry)]
        for split in SPLITS
        if not (split == "train" and unaligned and config.corpus.messages)
    }
    if unaligned:
        parts["train"] = [with_partners(store, config, parts.get("train", []), counts)]
    return Source(sorted((config.source, config.target)), parts, config.data.held_out, counts)


def find_error_list(store: Store, config: Config) -> Path:
    if config.data.lexicon is None:
        return downloads.error_list(config.language(config.source))
    path = store.root / expanduser(config.data.lexicon)
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check data.lexicon.")
    return path


def _with_targets(store: Store, config: Config, split: str, entry: Entry) -> list[Pairs]:
    scored = split != "train" or not all(map(config.data.entries, SPLITS))
    if config.model.pretrained and not is_public(entry) and (text := source_only(store, config, entry)):
        return [
            translated(store, config, changed(text, "tokenised", detokenise) if config.data.tokenised else text, scored)
        ]
    parts = _parts(store, config, split, entry)
    if config.data.targets == "model" and split == "train":
        return [translated(store, config, sources_of(config, part), scored) for part in parts]
    return parts


def _parts(store: Store, config: Config, split: str, entry: Entry) -> list[Pairs]:
    data, languages = config.data, sorted((config.source, config.target))
    if not is_public(entry):
        layout = Layout(languages, data.columns, data.encoding, data.format)
        own = [file_part(store, paths, layout) for paths in own_files(store.root, f"data.{split}", entry, languages)]
        return [*map(detokenised, own)] if data.tokenised else own
    name = str(entry)
    if getattr(data, split) and all(aligned_file(store.root / name, lang) for lang in languages):
        raise UserError(
            f"{name} names both a public set and your files. For yours, write data.{split}=./{name}; "
            "for the public set, move yours."
        )
    if languages != [CLEAN, NOISY]:
        return public_parts(store, name, split, config.source, config.target)
    return correction_parts(store, config, name, split)
