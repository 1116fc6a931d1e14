"""A model's scores over its dev and test conditions. Each is stored under a key, and made once."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sturdymt.config.schema import Config
from sturdymt.data.conditions import CLEAN, Condition
from sturdymt.data.reader import read_lines
from sturdymt.data.stages import ModelData
from sturdymt.files import digest, read_record, write_lines, write_record, written_aside

if TYPE_CHECKING:
    from sturdymt.evaluation.metrics import Scores
    from sturdymt.inference.decoders import Decoder

VERSION = 1  # of decoding and scoring
FORMAT = 1


@dataclass(frozen=True)
class Score:
    bleu: float
    chrf: float
    signature: str
    decoder: str
    precision: str


class Grid:
    """`folder` holds the model in `model`, and each condition's score, statistics and translations in `scores`."""

    def __init__(self, root: Path, config: Config, data: ModelData, folder: Path) -> None:
        self._root, self._config, self._corpus, self._folder = root, config, data.corpus, folder
        self.conditions = data.conditions

    @property
    def noisy_dev(self) -> Condition:
        """The one on which every choice is made."""
        return next(c for c in self.conditions if c.split == "dev" and c.noise != CLEAN)

    def name(self, condition: Condition) -> str:
        source, reference = condition.stored.md5[condition.file], self._corpus.md5[self._reference(condition.split)]
        key = digest([VERSION, source, reference, self._config.decoding.model_dump()])
        return f"{condition.split}-{condition.noise}-{condition.rate:g}-{key}"

    def missing(self) -> list[Condition]:
        return [c for c in self.conditions if not all(self._file(c, kind).exists() for kind in ("json", "txt", "npy"))]

    def scores(self) -> list[tuple[Condition, Score]]:
        return [(condition, self.score(condition)) for condition in self.conditions]

    def score(self, condition: Condition) -> Score:
        return Score(**read_record(self._file(condition, "json"), FORMAT))

    def sources(self, condition: Condition) -> list[str]:
        return list(read_lines(self._root / condition.stored.path / condition.file))

    def references(self, split: str) -> list[str]:
        return list(read_lines(self._root / self._corpus.path / self._reference(split)))

    def translations(self, condition: Condition) -> list[str]:
        return list(read_lines(self._file(condition, "txt")))

    def statistics(self, condition: Condition) -> NDArray[np.int32]:
        """[lines, 28]: each line's `Scores.bleu_statistics`, then its `chrf_statistics`."""
        return np.load(self._file(condition, "npy"))

    def complete(self, missing: list[Condition], threads: int, report: Callable[[int, int], None]) -> None:
        """Score these, reporting how many of how many conditions are done."""
        from sturdymt.evaluation.metrics import Scorer
        from sturdymt.inference.translator import Translator

        translator = Translator.load(self._folder / "model", self._config.decoding, threads)
        scorers = {split: Scorer([self.references(split)], self._config.target) for split in {c.split for c in missing}}
        texts = [self.sources(condition) for condition in missing]
        distinct = dict.fromkeys(chain.from_iterable(texts))  # a line that noise left alone is translated once
        known: dict[str, str] = {}
        with translator.stream(distinct) as stream:
            arriving = zip(distinct, chain.from_iterable(stream), strict=True)
            for done, (condition, sources) in enumerate(zip(missing, texts, strict=True)):
                report(done, len(missing))
                known.update(islice(arriving, len(set(sources) - known.keys())))
                translations = [known[line] for line in sources]
                self._store(condition, translations, scorers[condition.split].score(translations), translator.decoder)

    def _store(self, condition: Condition, translations: list[str], scores: "Scores", decoder: "Decoder") -> None:
        with written_aside(self._file(condition, "txt")) as aside:
            write_lines(aside, translations)
        with written_aside(self._file(condition, "npy")) as aside, aside.open("wb") as file:
            np.save(file, np.hstack([scores.bleu_statistics, scores.chrf_statistics]).astype(np.int32))
        score = Score(scores.bleu, scores.chrf, scores.signature, decoder.name, decoder.precision)
        write_record(self._file(condition, "json"), FORMAT, asdict(score))

    def _reference(self, split: str) -> str:
        return f"{split}.{self._config.target}"

    def _file(self, condition: Condition, suffix: str) -> Path:
        return self._folder / "scores" / f"{self.name(condition)}.{suffix}"
