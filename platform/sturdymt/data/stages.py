"""All the data of one model, from the stages in order: corpus, vocabulary, error lists, noisy sets."""

from dataclasses import dataclass

from sturdymt.config.schema import Config
from sturdymt.data.conditions import Condition, conditions
from sturdymt.data.corpus import corpus
from sturdymt.data.error_lists import error_lists
from sturdymt.data.store import Store, Stored
from sturdymt.data.training_noise import frozen_noise, noise_inputs
from sturdymt.data.vocabulary import source_vocabulary, vocabulary


@dataclass(frozen=True)
class ModelData:
    corpus: Stored
    vocabulary: Stored  # the joint BPE
    source_vocabulary: Stored  # the same one, unless the source is words or characters
    errors: Stored | None  # the list behind the training noise
    noisy: Stored | None  # frozen training noise
    conditions: list[Condition]

    def training_inputs(self, config: Config) -> dict[str, object]:
        """What training reads. Dev and test are not among it, so a change to them trains nothing again."""
        noise = noise_inputs(config, self.errors) if config.method.noisy else None
        encoded = self.vocabulary.md5 | self.source_vocabulary.md5
        return {"encoded": encoded, "noise": self.noisy.md5 if self.noisy else noise}

    def by_use(self) -> list[tuple[str, Stored]]:
        read = (self.corpus, self.vocabulary, self.source_vocabulary, self.errors, self.noisy)
        training = list({stored.path: ("training", stored) for stored in read if stored}.values())
        return training + [(c.split, c.stored) for c in self.conditions if c.stored != self.corpus]


def model_data(store: Store, config: Config, scored: bool = True) -> ModelData:
    text = corpus(store, config)
    pieces = vocabulary(store, config, text), source_vocabulary(store, config, text)
    errors = noisy = None
    if config.method.noisy:
        errors = error_lists(store, config, text, config.noise.kind)
        noisy = None if config.noise.fresh else frozen_noise(store, config, text, *pieces, errors)
    return ModelData(text, *pieces, errors, noisy, conditions(store, config, text) if scored else [])
