"""The prepared corpus: normalised text, with training pairs that would mislead dropped and counted."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sturdymt.config.corpus import CLEAN, NOISY
from sturdymt.config.data import SPLITS
from sturdymt.config.schema import Config
from sturdymt.data.formats.layout import Pair
from sturdymt.data.holdout import hold_out
from sturdymt.data.sources import Source, find_source
from sturdymt.data.store import Store, Stored, Summary
from sturdymt.files import write_lines
from sturdymt_models.errors import UserError
from sturdymt_models.text import normalise

VERSION = 2

# Dev and test are held in memory.
MAX_SCORED_PAIRS, MAX_SCORED_CHARACTERS = 200_000, 50_000_000

# What the summary counts.
COUNTS = {
    "train": "training pairs",
    "dev": "dev pairs",
    "test": "test pairs",
    "held_out": "dev and test pairs that were held out from the training text",
    "dropped_missing_language": "training records dropped: they lack a language",
    "dropped_blank": "training pairs dropped: a side is blank",
    "dropped_too_long": "training pairs dropped: a side is over data.max_characters or data.max_words",
    "dropped_in_dev_or_test": "training pairs dropped: a side is also in dev or test",
    "dev_missing_language": "dev records dropped: they lack a language",
    "test_missing_language": "test records dropped: they lack a language",
    "test_also_in_dev": "test pairs that are also in dev, and were kept",
}
_SETTING = re.compile(r"(?<![\w/.])data\.(?=train|dev|test|columns|format|encoding|max_)")


class Limit(NamedTuple):
    characters: int
    words: int | None

    def refuses(self, line: str) -> bool:
        return len(line) > self.characters or (self.words is not None and line.count(" ") >= self.words)


def corpus(store: Store, config: Config) -> Stored:
    """Holds `train.LANG`, `dev.LANG` and `test.LANG`."""
    try:
        return _corpus(store, config)
    except UserError as error:  # a noise model's `data` is what its user calls `corpus`
        raise UserError(_SETTING.sub("corpus.", str(error))) if config.learns_noise else error from None


def _corpus(store: Store, config: Config) -> Stored:
    source, limit = find_source(store, config), Limit(config.data.max_characters, config.data.max_words)
    inputs = {
        "version": VERSION,
        "languages": source.languages,
        "text": source.identity,
        "max_characters": limit.characters,
    }
    inputs |= {"max_words": limit.words} if limit.words else {}
    inputs |= {"dev_lines": config.data.dev_lines} if config.data.dev_lines else {}
    name = "-".join([config.data.source, *source.languages])
    return store.get(f"corpus/{name}", inputs, partial(_prepare, source, limit, config.data.dev_lines))


def _prepare(source: Source, limit: Limit, dev_lines: int | None, folder: Path) -> Summary:
    counts: Counter[str] = Counter()
    scored = {split: _scored(source, split, counts) for split in ("dev", "test") if source.parts[split]}
    if lacking := [split for split in ("test", "dev") if split not in scored]:
        scored |= hold_out(_usable(source, limit, Counter()), lacking, source.held_out, chain(*scored.values()))
        counts["held_out"] = sum(len(scored[split]) for split in lacking)
        counts["dropped_in_dev_or_test"] -= counts["held_out"]  # they are met again below
    for split, pairs in scored.items():
        if split == "dev" and dev_lines and dev_lines < len(pairs):
            pairs = [pairs[n * len(pairs) // dev_lines] for n in range(dev_lines)]
        counts[split] = len(pairs)
        for lang, lines in zip(source.languages, zip(*pairs, strict=True), strict=True):
            write_lines(folder / f"{split}.{lang}", lines)
    in_dev = {pair[0] for pair in scored["dev"]}  # choices made on dev are made on these too
    counts["test_also_in_dev"] = sum(all(pair) and pair[0] in in_dev for pair in scored["test"])
    if 2 * counts["test_also_in_dev"] > counts["test"]:
        raise UserError(
            f"{counts['test_also_in_dev']:,} of the {counts['test']:,} test pairs are also in dev, so choices would be "
            "made on test. Give data.dev and data.test different text."
        )

    barred = [set(lines) for lines in zip(*scored["dev"], *scored["test"], strict=True)]
    with ExitStack() as stack:
        paths = [folder / f"train.{lang}" for lang in source.languages]
        files = [stack.enter_context(path.open("w", encoding="utf-8", newline="\n")) for path in paths]
        for first, second in _usable(source, limit, counts):
            if first in barred[0] or second in barred[1]:
                counts["dropped_in_dev_or_test"] += 1
            else:
                counts["train"] += 1
                counts["changed"] += first != second
                files[0].write(f"{first}\n")
                files[1].write(f"{second}\n")
    if not counts["train"]:
        raise UserError(
            f"No training pair is left: {counts['dropped_blank'] + counts['dropped_missing_language']} lack a side, "
            f"{counts['dropped_too_long']} are over data.max_characters and {counts['dropped_in_dev_or_test']} are in "
            "dev or test. Check data.train."
        )
    changed = {"changed": counts["changed"]} if source.languages == [CLEAN, NOISY] else {}
    by_model = {f"{split}_translated_by_model": counts[split] for split in SPLITS if source.by_model(split)}
    return {**source.counts, **{name: counts[name] for name in COUNTS}, **changed, **by_model}


def _scored(source: Source, split: str, counts: Counter[str]) -> list[Pair]:
    """A blank line of aligned files stays, so that line numbers and scores match those of other tools."""
    pairs, characters = [], 0
    for pair in source.pairs(split):
        if pair is None:
            counts[f"{split}_missing_language"] += 1
            continue
        pairs.append(tuple(map(normalise, pair)))
        characters += sum(map(len, pair))
        if len(pairs) > MAX_SCORED_PAIRS or characters > MAX_SCORED_CHARACTERS:
            raise UserError(
                f"The {split} set is over the limit of {MAX_SCORED_PAIRS:,} pairs or {MAX_SCORED_CHARACTERS:,} "
                f"characters. A few thousand pairs are enough for data.{split}."
            )
    if not any(map(all, pairs)):
        raise UserError(f"The {split} set has no text. Check data.{split}.")
    return pairs


def _usable(source: Source, limit: Limit, counts: Counter[str]) -> Iterator[Pair]:
    for pair in source.pairs("train"):
        if pair is None:
            counts["dropped_missing_language"] += 1
            continue
        first, second = map(normalise, pair)
        if not first or not second:
            counts["dropped_blank"] += 1
        elif limit.refuses(first) or limit.refuses(second):
            counts["dropped_too_long"] += 1
        else:
            yield first, second
