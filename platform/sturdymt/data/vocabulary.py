"""The vocabularies, and the training text segmented with them."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from sturdymt.config.schema import Config
from sturdymt.data.encoded import append_encoded, read_encoded
from sturdymt.data.hub import stored_model
from sturdymt.data.reader import read_lines
from sturdymt.data.store import Store, Stored, Summary
from sturdymt.files import write_lines
from sturdymt_models.errors import UserError
from sturdymt_models.ragged import Ragged
from sturdymt_models.segmentation.sides import JOINT, Sides, ids_per_token, segmenter
from sturdymt_models.text import chunks

VERSION = 1
TEXT = "code-points"
MOST_CHARACTERS = 30_000
TRUECASING_LINES = 500_000


def vocabulary(store: Store, config: Config, corpus: Stored) -> Stored:
    """The joint BPE, which every segmentation and both directions share; or a pretrained model's tokeniser."""
    if config.model.pretrained:
        return _tokenised(store, config, corpus)
    name = "moses" if config.segmentation.name == "moses" else "bpe"
    return _segmented(store, config, corpus, name, config.segmentation.size, sorted((config.source, config.target)))


def source_vocabulary(store: Store, config: Config, corpus: Stored) -> Stored:
    name = config.segmentation.name
    if name in JOINT:
        return vocabulary(store, config, corpus)
    size = config.segmentation.words if name == "word" else MOST_CHARACTERS
    return _segmented(store, config, corpus, name, size, [config.source])


def load_sides(root: Path, config: Config, joint: Stored, source: Stored) -> Sides:
    return Sides.load(config.segmentation.name, config.direction, root / joint.path, root / source.path)


def _segmented(store: Store, config: Config, corpus: Stored, name: str, size: int, languages: list[str]) -> Stored:
    """Holds the segmenter, and the encoded training text under each language's code."""
    texts = {lang: store.root / corpus.path / f"train.{lang}" for lang in languages}
    limit = config.segmentation.max_tokens

    def build(folder: Path) -> Summary:
        lines = (
            _through_moses(config, texts, folder)
            if name == "moses"
            else {lang: partial(read_lines, path) for lang, path in texts.items()}
        )
        learnt = segmenter(name).learn((read() for read in lines.values()), size)
        learnt.save(folder)
        too_long = np.zeros(corpus.summary["train"], np.bool_)
        for lang, read in lines.items():
            for chunk in chunks(read()):
                append_encoded(folder, lang, Ragged.of(learnt.encode(chunk)))
            (folder / f"{lang}.moses").unlink(missing_ok=True)
            too_long |= read_encoded(folder, lang).lengths > limit * ids_per_token(name)
        if too_long.all():
            raise UserError(f"Every training pair is over segmentation.max_tokens={limit}. Raise it.")
        return {"pieces": len(learnt), "dropped_too_long": int(too_long.sum())}

    text = {lang: corpus.md5[path.name] for lang, path in texts.items()}
    inputs = {"version": VERSION, "text": text, "name": name, "size": size, "max_tokens": limit}
    inputs |= {"languages": [*map(config.language, languages)]} if name == "moses" else {}
    return store.get(f"vocabulary/{name}-{'-'.join(languages)}", inputs, build)


def _tokenised(store: Store, config: Config, corpus: Stored) -> Stored:
    """Also holds the source's characters as TEXT, since such a tokeniser loses those that it does not know."""
    model, files = stored_model(store, config), {lang: f"train.{lang}" for lang in (config.source, config.target)}

    def build(folder: Path) -> Summary:
        sides = Sides.load("hf", config.direction, store.root / model.path, store.root / model.path)
        sides.save(folder)
        for (lang, file), side in zip(files.items(), (sides.source, sides.target), strict=True):
            for chunk in chunks(read_lines(store.root / corpus.path / file)):
                append_encoded(folder, lang, Ragged.of(side.encode(chunk)))
                if lang == config.noised_side:
                    append_encoded(folder, TEXT, Ragged.of([[*map(ord, line)] for line in chunk]))
        longer = np.maximum(*(read_encoded(folder, lang).lengths for lang in files))
        return {"pieces": len(sides.target), "dropped_too_long": int((longer > config.segmentation.max_tokens).sum())}

    inputs = {"version": VERSION, "text": [corpus.md5[file] for file in files.values()], "model": model.md5}
    return store.get(
        f"vocabulary/hf-{config.direction}", inputs | {"max_tokens": config.segmentation.max_tokens}, build
    )


def _through_moses(config: Config, texts: dict[str, Path], folder: Path) -> dict[str, Callable[[], Iterator[str]]]:
    """Its tokeniser is slow, so its output is kept until it has been encoded."""
    from sturdymt_models.segmentation.moses import Pipeline

    for side, path in texts.items():
        pipeline = Pipeline.learn(config.language(side), islice(read_lines(path), TRUECASING_LINES))
        pipeline.save(folder, side)
        write_lines(folder / f"{side}.moses", map(pipeline.forward, read_lines(path)))
    return {side: partial(read_lines, folder / f"{side}.moses") for side in texts}
