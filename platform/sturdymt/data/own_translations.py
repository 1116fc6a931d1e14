"""Targets for text in the source language alone: the pretrained model's own translations of it."""

from collections.abc import Iterator
from itertools import islice
from os.path import expanduser
from pathlib import Path

from sturdymt.config.data import Entry
from sturdymt.config.schema import Config, Decoding
from sturdymt.data.formats.choice import format_by_suffix
from sturdymt.data.formats.layout import Pair
from sturdymt.data.hub import model_identity
from sturdymt.data.own_files import aligned_file, aligned_prefix
from sturdymt.data.parts import Pairs, Part
from sturdymt.data.reader import read_aligned, read_lines
from sturdymt.data.store import Store, Summary
from sturdymt.environment import available_cores
from sturdymt.files import write_lines
from sturdymt_models.errors import UserError
from sturdymt_models.text import normalise

VERSION = 1
LABEL = "translated_by"


def source_only(store: Store, config: Config, entry: Entry) -> Part[str] | None:
    """A file for the source alone, or one of plain text. A .txt is that too, unless it has TABs."""
    if isinstance(entry, dict):
        file = store.root / expanduser(entry[config.source]) if [*entry] == [config.source] else None
    elif aligned_file(path := store.root / expanduser(entry), config.target):
        file = None
    elif path.is_file():
        plain = format_by_suffix(path) is None or ".txt" in (suffix.lower() for suffix in path.suffixes)
        file = (
            path
            if config.data.format == "text" or (plain and not (config.data.format or config.data.columns))
            else None
        )
    else:
        file = aligned_file(path, config.source)
    if not (file and file.is_file()):
        return None
    encoding = config.data.encoding
    if config.data.format != "text":
        first = [line.strip() for line in islice(read_lines(file, encoding), 100)]
        if format_by_suffix(file) == "tsv" and 2 * sum("\t" in line for line in first) > len(first):
            return None  # a table, as it is for any other model
        if format_by_suffix(file) not in (None, "tsv"):
            raise UserError(f"{file} has no translation, and is not plain text. Save it with a sentence on each line.")
    if not isinstance(entry, dict):
        _check_alone(file, config)
    return Part({"file": store.source_md5(file), "encoding": encoding}, lambda: read_lines(file, encoding))


def _check_alone(file: Path, config: Config) -> None:
    """One file of a pair is named by mistake, and its references would give way to the model's own."""
    if (prefix := aligned_prefix(file, config.source)) and (other := aligned_file(prefix, config.target)):
        raise UserError(
            f"{file} has its translation in {other.name}. To use both, drop .{config.source} from the setting. "
            f"To use the model's own translations, add .{config.source} to the setting's name."
        )
    if aligned_prefix(file, config.target):
        raise UserError(f"{file} is named as text in {config.target}, the target. Check the setting and direction=.")


def sources_of(config: Config, part: Pairs) -> Part[str]:
    side = sorted((config.source, config.target)).index(config.source)
    return Part(part.identity, lambda: (pair[side] for pair in part.read() if pair))


def translated(store: Store, config: Config, text: Part[str], scored: bool) -> Pairs:
    """Stored apart from the corpus. Text that is `scored` on is decoded as the scores are, to be fair to the start."""
    languages, limit = sorted((config.source, config.target)), config.data.max_characters
    inputs = {"version": VERSION, "text": text.identity, LABEL: model_identity(store, config), "limit": limit}
    decoding = config.decoding if scored else Decoding(beam=config.data.targets_beam)
    inputs["beam"] = decoding.model_dump() if scored else decoding.beam

    def build(folder: Path) -> Summary:
        from sturdymt.inference.foreign import Foreign, open_translator

        model, sources = config.model, folder / config.source
        options = Foreign(config.direction, model.codes, model.prefix, root=store.root)
        translator = open_translator(f"hf:{model.pretrained}", decoding, available_cores(), options)
        write_lines(sources, map(normalise, text.read()))
        with translator.stream(line if len(line) <= limit else "" for line in read_lines(sources)) as stream:
            write_lines(folder / config.target, (line for lines in stream for line in lines))
        return {"lines": sum(1 for _ in read_lines(sources))}

    def read() -> Iterator[Pair]:
        folder = store.root / store.get(f"translations/{config.direction}", inputs, build).path
        yield from read_aligned([folder / lang for lang in languages])

    return Part(inputs, read)
