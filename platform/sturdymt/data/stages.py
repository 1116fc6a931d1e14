"""All the data of one model, from the stages in order: corpus, vocabulary, error lists, noisy sets."""

from dataclasses import dataclass, field

from sturdymt.config.schema import Config
from sturdymt.data.conditions import Condition, conditions
from sturdymt.data.corpus import corpus
from sturdymt.data.hub import stored_model
from sturdymt.data.noisers import Trained, noise_source
from sturdymt.data.real_sets import RealSet, real_sets
from sturdymt.data.store import Store, Stored
from sturdymt.data.training_noise import frozen_noise, noise_inputs
from sturdymt.data.vocabulary import source_vocabulary, vocabulary


@dataclass(frozen=True)
class ModelData:
    corpus: Stored
    vocabulary: Stored  # the joint BPE, or a noise model's examples
    source_vocabulary: Stored  # the same one, unless the source is words or characters
    errors: Stored | None  # the list or the model behind the training noise
    noisy: Stored | None  # frozen training noise
    conditions: list[Condition]
    real: list[RealSet] = field(default_factory=list)
    pretrained: Stored | None = None

    def training_inputs(self, config: Config) -> dict[str, object]:
        """What training reads. Dev and test are not among it, so a change to them trains nothing again."""
        if config.learns_noise:  # its intensity is set on dev
            texts = {name: md5 for name, md5 in self.corpus.md5.items() if not name.startswith("test.")}
            return {"texts": texts, "examples": self.vocabulary != self.corpus and self.vocabulary.md5}
        if self.pretrained and not config.steps:
            return {"pretrained": self.pretrained.md5}
        noise = noise_inputs(config, self.errors) if config.method.noisy else None
        encoded = self.vocabulary.md5 | self.source_vocabulary.md5
        return {"encoded": encoded, "noise": self.noisy.md5 if self.noisy else noise}

    def by_use(self) -> list[tuple[str, Stored]]:
        read = (self.pretrained, self.corpus, self.vocabulary, self.source_vocabulary, self.errors, self.noisy)
        training = list({stored.path: ("training", stored) for stored in read if stored}.values())
        real = [(each.split, each.stored) for each in self.real]
        return training + real + [(c.split, c.stored) for c in self.conditions if c.stored != self.corpus]


def model_data(store: Store, config: Config, scored: bool = True, trained: Trained | None = None) -> ModelData:
    text = corpus(store, config)
    if config.learns_noise:
        from sturdymt.data.examples import examples

        encoded = examples(store, config, text)
        return ModelData(text, encoded, encoded, None, None, [])
    pieces = vocabulary(store, config, text), source_vocabulary(store, config, text)
    errors = noisy = None
    if config.method.noisy:
        errors = noise_source(store, config, text, config.noise.kind, trained or {})
        noisy = None if config.noise.fresh else frozen_noise(store, config, text, *pieces, errors)
    tests = (conditions(store, config, text, trained or {}), real_sets(store, config)) if scored else ([], [])
    return ModelData(
        text, *pieces, errors, noisy, *tests, stored_model(store, config) if config.model.pretrained else None
    )
