"""The prepared corpus: normalised text, with training pairs that would mislead dropped and counted."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from sturdymt.config.schema import Config
from sturdymt.data.sources import Source, find_source
from sturdymt.data.store import Store, Stored, Summary
from sturdymt.files import write_lines
from sturdymt_models.errors import UserError
from sturdymt_models.text import normalise

VERSION = 1


def corpus(store: Store, config: Config) -> Stored:
    """Holds `train.LANG`, `dev.LANG` and `test.LANG`."""
    source, limit = find_source(store, config), config.data.max_characters
    inputs = {"version": VERSION, "languages": source.languages, "text": source.identity, "max_characters": limit}
    name = "-".join([config.data.source, *source.languages])
    return store.get(f"corpus/{name}", inputs, partial(_prepare, source, limit))


def _prepare(source: Source, limit: int, folder: Path) -> Summary:
    summary = dict.fromkeys(("train", "dev", "test", "dropped_blank", "dropped_too_long", "dropped_in_dev_or_test"), 0)
    held_out: list[set[str]] = [set(), set()]
    for split in ("dev", "test"):
        pairs = [[normalise(side) for side in pair] for pair in source.pairs(split)]
        if not any(all(pair) for pair in pairs):
            raise UserError(f"The {split} set has no text. Check data.{split}.")
        summary[split] = len(pairs)
        if split == "test":  # choices made on dev are made on these too
            summary["test_also_in_dev"] = sum(all(pair) and pair[0] in held_out[0] for pair in pairs)
        for lang, seen, lines in zip(source.languages, held_out, zip(*pairs, strict=True), strict=True):
            write_lines(folder / f"{split}.{lang}", lines)
            seen.update(lines)

    with ExitStack() as stack:
        paths = [folder / f"train.{lang}" for lang in source.languages]
        files = [stack.enter_context(path.open("w", encoding="utf-8", newline="\n")) for path in paths]
        for pair in source.pairs("train"):
            first, second = map(normalise, pair)
            if not first or not second:
                summary["dropped_blank"] += 1
            elif max(len(first), len(second)) > limit:
                summary["dropped_too_long"] += 1
            elif first in held_out[0] or second in held_out[1]:
                summary["dropped_in_dev_or_test"] += 1
            else:
                summary["train"] += 1
                files[0].write(f"{first}\n")
                files[1].write(f"{second}\n")
    if not summary["train"]:
        raise UserError(
            f"No training pair is left: {summary['dropped_blank']} are blank, {summary['dropped_too_long']} are over "
            f"data.max_characters and {summary['dropped_in_dev_or_test']} are in dev or test. Check data.train."
        )
    return summary
