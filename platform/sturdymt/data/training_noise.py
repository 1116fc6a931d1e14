"""Noise on the training sources: frozen as one stored set, or drawn afresh in each epoch."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from sturdymt.config.schema import Config
from sturdymt.data.encoded import append_encoded
from sturdymt.data.noise_models import load_noiser
from sturdymt.data.noisers import kind_inputs, load_kind, noiser_at_rate, own_code
from sturdymt.data.reader import read_lines
from sturdymt.data.store import Store, Stored, Summary
from sturdymt.data.vocabulary import load_sides
from sturdymt_models.errors import UserError
from sturdymt_models.noise.draws import line_draws
from sturdymt_models.noise.kinds import LEARNED_KINDS
from sturdymt_models.noise.mixtures import slug
from sturdymt_models.noise.noiser import Noiser, NoisyLine, WordNoiser, count_words, sentence_noiser
from sturdymt_models.ragged import Ints, Ragged
from sturdymt_models.segmentation.sides import Sides, ids_per_token, segmenter
from sturdymt_models.text import chunks

VERSION = 1


def noise_inputs(config: Config, source: Stored | None) -> dict[str, object]:
    """With the clean text, this decides every epoch's noise."""
    amounts = config.noise.model_dump(
        include={"rate", "sentences", "intensity", "added", "varied"} - config.noise.ignored, exclude_none=True
    )
    return {"version": VERSION, **kind_inputs(config, config.noise.kind, source), **amounts, "seed": _seed(config)}


def noised_lines(config: Config, count: int) -> Ints:
    """The numbers of those that noise is made of: all, unless noisy copies are added of some."""
    lines = np.arange(count)
    if not config.noise.added:
        return lines
    return np.sort(np.argsort(line_draws(_seed(config), -2, lines))[: max(1, round(config.noise.added * count))])


def make_noiser(root: Path, config: Config, corpus: Stored, source: Stored | None) -> Noiser:
    text, noise, seed = root / corpus.path / f"train.{config.noised_side}", config.noise, _seed(config)
    if source and noise.kind in LEARNED_KINDS and noise.rate is None:
        learned = load_noiser(root / source.path, seed, noise.protect)
        return replace(learned, intensity=learned.intensity * noise.intensity)
    if noise.kind not in LEARNED_KINDS:
        kind = load_kind(root, config, noise.kind, source)
        everywhere = sentence_noiser(kind, 1, seed)
        if not any(
            line.originals for lines in chunks(read_lines(text), 100) for line in everywhere(lines, range(len(lines)))
        ):
            raise UserError(
                f"{noise.kind} noise can change no word of the training text. Choose another noise or list."
            )
        if noise.rate is None:
            return sentence_noiser(kind, noise.sentences, seed)
    noiser = noiser_at_rate(root, config, noise.kind, source, read_lines(text), noise.rate or 0, seed)
    return replace(noiser, varied=noise.varied) if isinstance(noiser, WordNoiser) else noiser


def _seed(config: Config) -> int:
    return config.seed if config.noise.seed is None else config.noise.seed


def encode_noisy(sides: Sides, lines: Sequence[NoisyLine]) -> tuple[Ragged, Ragged]:
    """The noisy sources, and the clean forms of their changed words."""
    sources, corrections = (line.text for line in lines), (" ".join(line.originals) for line in lines)
    return Ragged.of(sides.source.encode(sources)), Ragged.of(sides.target.encode(corrections))


def frozen_noise(
    store: Store, config: Config, corpus: Stored, joint: Stored, own: Stored, errors: Stored | None
) -> Stored:
    """Holds the first epoch's noise for `noised_lines` as `train.LANG`, and encoded as `source` and `corrections`.

    `own` is the source's vocabulary, and `joint` the target's.
    """
    file, settings, lang = f"train.{config.source}", config.segmentation, config.language(config.source)
    read = f"train.{config.noised_side}"

    def build(folder: Path) -> Summary:
        noiser, sides = make_noiser(store.root, config, corpus, errors), load_sides(store.root, config, joint, own)
        done = words = changed = too_long = 0
        numbers = noised_lines(config, corpus.summary["train"])
        wanted = np.bincount(numbers)
        with (folder / file).open("w", encoding="utf-8", newline="\n") as text:
            for clean in chunks(compress(read_lines(store.root / corpus.path / read), wanted)):
                noisy = noiser(clean, numbers[done : done + len(clean)])
                text.writelines(f"{line.text}\n" for line in noisy)
                source, corrections = encode_noisy(sides, noisy)
                append_encoded(folder, "source", source)
                append_encoded(folder, "corrections", corrections)
                done += len(clean)
                words += sum(count_words(line, lang) for line in clean)
                changed += sum(len(line.originals) for line in noisy)
                too_long += int((source.lengths > settings.max_tokens * ids_per_token(settings.name)).sum())
        if too_long == done:
            raise UserError("With noise, every training source is over segmentation.max_tokens. Raise it.")
        return {"achieved_rate": changed / max(words, 1), "dropped_too_long": too_long}

    inputs = (
        noise_inputs(config, errors)
        | own_code(store.root, config.noise.kind)
        | {
            "text": corpus.md5[read],
            "vocabulary": joint.md5
            if config.model.pretrained
            else [joint.md5[segmenter("bpe").FILE], own.md5[segmenter(settings.name).FILE]],
            "max_tokens": settings.max_tokens,
        }
    )
    inputs |= {"moses": True} if settings.name == "moses" else {}
    return store.get(f"noisy/train-{config.source}-{slug(config.noise.kind)}", inputs, build)
