"""Noise on the training sources: frozen as one stored set, or drawn afresh in each epoch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sturdymt.config.schema import Config
from sturdymt.data.encoded import append_encoded
from sturdymt.data.error_lists import kind_inputs, load_kind
from sturdymt.data.reader import read_lines
from sturdymt.data.store import Store, Stored, Summary
from sturdymt.data.vocabulary import load_sides
from sturdymt_models.errors import UserError
from sturdymt_models.noise.mixtures import slug
from sturdymt_models.noise.noiser import Noiser, NoisyLine, count_words, sentence_noiser, word_noiser
from sturdymt_models.ragged import Ragged
from sturdymt_models.segmentation.sides import Sides, ids_per_token, segmenter
from sturdymt_models.text import chunks

VERSION = 1


def noise_inputs(config: Config, errors: Stored | None) -> dict[str, object]:
    """With the clean text, this decides every epoch's noise."""
    noise = config.noise
    amount = {"sentences": noise.sentences} if noise.rate is None else {"rate": noise.rate}
    kind = kind_inputs(noise.kind, config.source, errors, noise.protect)
    return {"version": VERSION, **kind, **amount, "seed": config.seed}


def make_noiser(root: Path, config: Config, corpus: Stored, errors: Stored | None) -> Noiser:
    kind = load_kind(root, config.noise.kind, config.source, errors, config.noise.protect)
    text, noise = root / corpus.path / f"train.{config.source}", config.noise
    everywhere = sentence_noiser(kind, 1, config.seed)
    if not any(
        line.originals for lines in chunks(read_lines(text), 100) for line in everywhere(lines, range(len(lines)))
    ):
        raise UserError(f"{noise.kind} noise can change no word of the training text. Choose another noise or list.")
    if noise.rate is None:
        return sentence_noiser(kind, noise.sentences, config.seed)
    return word_noiser(kind, read_lines(text), noise.rate, config.seed)


def encode_noisy(sides: Sides, lines: Sequence[NoisyLine]) -> tuple[Ragged, Ragged]:
    """The noisy sources, and the clean forms of their changed words."""
    sources, corrections = (line.text for line in lines), (" ".join(line.originals) for line in lines)
    return Ragged.of(sides.source.encode(sources)), Ragged.of(sides.target.encode(corrections))


def frozen_noise(
    store: Store, config: Config, corpus: Stored, joint: Stored, own: Stored, errors: Stored | None
) -> Stored:
    """Holds the first epoch's noise as `train.LANG`, and encoded as `source` and `corrections`.

    `own` is the source's vocabulary, and `joint` the target's.
    """
    file, settings = f"train.{config.source}", config.segmentation

    def build(folder: Path) -> Summary:
        noiser, sides = make_noiser(store.root, config, corpus, errors), load_sides(store.root, config, joint, own)
        done = words = changed = too_long = 0
        with (folder / file).open("w", encoding="utf-8", newline="\n") as text:
            for clean in chunks(read_lines(store.root / corpus.path / file)):
                noisy = noiser(clean, np.arange(done, done + len(clean)))
                text.writelines(f"{line.text}\n" for line in noisy)
                source, corrections = encode_noisy(sides, noisy)
                append_encoded(folder, "source", source)
                append_encoded(folder, "corrections", corrections)
                done += len(clean)
                words += sum(count_words(line, config.source) for line in clean)
                changed += sum(len(line.originals) for line in noisy)
                too_long += int((source.lengths > settings.max_tokens * ids_per_token(settings.name)).sum())
        if too_long == done:
            raise UserError("With noise, every training source is over segmentation.max_tokens. Raise it.")
        return {"achieved_rate": changed / max(words, 1), "dropped_too_long": too_long}

    inputs = noise_inputs(config, errors) | {
        "text": corpus.md5[file],
        "vocabulary": [joint.md5[segmenter("bpe").FILE], own.md5[segmenter(settings.name).FILE]],
        "max_tokens": settings.max_tokens,
    }
    return store.get(f"noisy/train-{config.source}-{slug(config.noise.kind)}", inputs, build)
