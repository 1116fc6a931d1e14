"""Frozen dev and test sets. Every model is scored on the same noisy text."""

from dataclasses import dataclass
from pathlib import Path

from sturdymt.config.schema import Config
from sturdymt.data.noisers import Trained, kind_inputs, noise_source, noiser_at_rate, own_code
from sturdymt.data.reader import read_lines
from sturdymt.data.store import Store, Stored, Summary
from sturdymt.files import write_lines
from sturdymt_models.noise.mixtures import slug
from sturdymt_models.noise.noiser import count_words

CLEAN = "clean"


@dataclass(frozen=True)
class Condition:
    """A split's source text under one kind and rate of noise."""

    split: str
    noise: str
    rate: float
    achieved_rate: float
    stored: Stored
    file: str

    @property
    def columns(self) -> dict[str, object]:
        return {"split": self.split, "noise": self.noise, "rate": self.rate, "achieved_rate": self.achieved_rate}


def conditions(store: Store, config: Config, corpus: Stored, trained: Trained) -> list[Condition]:
    """What a model is scored on: test over the whole grid, dev on clean text and one noisy condition."""
    settings = config.evaluation
    grid = [(kind, rate) for kind in dict.fromkeys(settings.kinds) for rate in sorted(set(settings.rates)) if rate]
    for kind, rate in grid:
        _noisy(store, config, corpus, trained, "dev", kind, rate)  # frozen too, for users' own choices on dev
    dev, test = (Condition(split, CLEAN, 0.0, 0.0, corpus, f"{split}.{config.source}") for split in ("dev", "test"))
    noisy_dev = _noisy(store, config, corpus, trained, "dev", settings.dev_kind, settings.dev_rate)
    return [dev, noisy_dev, test, *(_noisy(store, config, corpus, trained, "test", kind, rate) for kind, rate in grid)]


def _noisy(
    store: Store, config: Config, corpus: Stored, trained: Trained, split: str, kind: str, rate: float
) -> Condition:
    file, seed = f"{split}.{config.source}", config.evaluation.seed
    source = noise_source(store, config, corpus, kind, trained)

    def build(folder: Path) -> Summary:
        clean = list(read_lines(store.root / corpus.path / file))
        noisy = noiser_at_rate(store.root, config, kind, source, clean, rate, seed)(clean, range(len(clean)))
        words = sum(count_words(line, config.language(config.source)) for line in clean)
        write_lines(folder / file, (line.text for line in noisy))
        return {"achieved_rate": sum(len(line.originals) for line in noisy) / max(words, 1)}

    inputs = (
        kind_inputs(config, kind, source)
        | own_code(store.root, kind)
        | {"text": corpus.md5[file], "rate": rate, "seed": seed}
    )
    stored = store.get(f"noisy/{split}-{config.source}-{slug(kind)}-{rate:g}", inputs, build)
    return Condition(split, kind, rate, stored.summary["achieved_rate"], stored, file)
