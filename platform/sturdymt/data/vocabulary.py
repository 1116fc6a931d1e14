"""The joint vocabulary, and the training text segmented with it."""

from itertools import chain
from pathlib import Path

import numpy as np

from sturdymt.config.schema import Config
from sturdymt.data.encoded import append_encoded, read_encoded
from sturdymt.data.reader import read_lines
from sturdymt.data.store import Store, Stored, Summary
from sturdymt_models.errors import UserError
from sturdymt_models.ragged import Ragged
from sturdymt_models.segmentation.bpe import Bpe
from sturdymt_models.text import chunks

VERSION = 1


def vocabulary(store: Store, config: Config, corpus: Stored) -> Stored:
    """Holds the SentencePiece model, and the encoded training text under each language's code."""
    settings, languages = config.segmentation, sorted((config.source, config.target))
    texts = {lang: store.root / corpus.path / f"train.{lang}" for lang in languages}

    def build(folder: Path) -> Summary:
        bpe = Bpe.learn(chain.from_iterable(map(read_lines, texts.values())), settings.size)
        bpe.save(folder)
        for lang, path in texts.items():
            for lines in chunks(read_lines(path)):
                append_encoded(folder, lang, Ragged.of(bpe.encode(lines)))
        too_long = np.maximum(*(read_encoded(folder, lang).lengths for lang in languages)) > settings.max_tokens
        if too_long.all():
            raise UserError(f"Every training pair is over segmentation.max_tokens={settings.max_tokens}. Raise it.")
        return {"pieces": len(bpe), "dropped_too_long": int(too_long.sum())}

    text = {lang: corpus.md5[path.name] for lang, path in texts.items()}
    inputs = {"version": VERSION, "text": text, **settings.model_dump()}
    return store.get(f"vocabulary/{settings.name}-{'-'.join(languages)}", inputs, build)
