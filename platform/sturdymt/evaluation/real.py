"""A model's scores on really noisy text. Each set's are stored under a key, and made once."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sturdymt.config.corpus import CLEAN, NOISY
from sturdymt.config.schema import Config
from sturdymt.data.reader import read_lines
from sturdymt.data.real_sets import GOLD, REFERENCE, TOKENS, RealSet
from sturdymt.data.stages import ModelData
from sturdymt.files import digest, write_lines, written_aside

if TYPE_CHECKING:
    from sturdymt.evaluation.metrics import Counts, Measure

VERSION = 1


def real_measures() -> dict[str, "Measure"]:
    from sturdymt.evaluation.correction import f_of_totals, gleu_of_totals
    from sturdymt.evaluation.metrics import Measure, bleu_of_totals, chrf_of_totals, consistency_of_totals

    return {
        name: Measure(label, slice(None), of_totals)
        for name, label, of_totals in (
            ("clean_bleu", "BLEU, normalised", bleu_of_totals),
            ("bleu", "BLEU, raw", bleu_of_totals),
            ("clean_chrf", "chrF, normalised", chrf_of_totals),
            ("chrf", "chrF, raw", chrf_of_totals),
            ("consistency", "consistency", consistency_of_totals),
            ("m2", "M2 F0.5", f_of_totals),
            ("errant", "ERRANT F0.5", f_of_totals),
            ("gleu", "GLEU", gleu_of_totals),
        )
    }


class RealScores:
    def __init__(self, root: Path, config: Config, data: ModelData, folder: Path) -> None:
        self._root, self._config, self._folder, self.sets = root, config, folder, data.real

    def name(self, real: RealSet) -> str:
        return f"real-{digest([VERSION, real.stored.md5, self._config.decoding.model_dump()])}"

    def missing(self) -> list[RealSet]:
        return [real for real in self.sets if not self._file(real, "npz").exists()]

    def statistics(self, real: RealSet, measure: str) -> NDArray[np.int64]:
        with np.load(self._file(real, "npz")) as stored:
            return stored[measure]

    def scores(self, real: RealSet) -> dict[str, float]:
        totals = {name: self.statistics(real, name).sum(axis=0, dtype=np.float64) for name in real.measures}
        return {name: float(real_measures()[name].of_totals(total[None])[0]) for name, total in totals.items()}

    def complete(self, threads: int, report: Callable[[int, int], None]) -> None:
        from sturdymt.inference.translator import Translator

        translator = Translator.load(self._folder / "model", self._config.decoding, threads)
        for done, real in enumerate(missing := self.missing()):
            report(done, len(missing))
            folder = self._root / real.stored.path
            texts = {name: [*read_lines(folder / name)] for name in real.stored.md5 if name != GOLD}
            both = translator.translate([*texts[NOISY], *texts.get(CLEAN, ())])
            outputs, of_clean = both[: len(texts[NOISY])], both[len(texts[NOISY]) :]
            score = (
                partial(_corrected, folder)
                if self._config.corrects
                else partial(_translated, self._config.target, of_clean)
            )
            with written_aside(self._file(real, "txt")) as aside:
                write_lines(aside, outputs)
            with written_aside(self._file(real, "npz")) as aside, aside.open("wb") as file:
                np.savez(file, allow_pickle=False, **score(texts, outputs))

    def _file(self, real: RealSet, suffix: str) -> Path:
        return self._folder / "scores" / f"{self.name(real)}.{suffix}"


def _translated(lang: str, of_clean: list[str], texts: dict[str, list[str]], outputs: list[str]) -> dict[str, "Counts"]:
    from sturdymt.evaluation.metrics import Scorer, consistency_statistics

    found: dict[str, Counts] = {}
    if REFERENCE in texts:
        scorer = Scorer([texts[REFERENCE]], lang)
        for prefix, scores in ((p, scorer.score(lines)) for p, lines in (("", outputs), ("clean_", of_clean)) if lines):
            found |= {f"{prefix}bleu": scores.bleu_statistics, f"{prefix}chrf": scores.chrf_statistics}
    if of_clean:
        found["consistency"] = consistency_statistics(of_clean, outputs, lang)
    return found


def _corrected(folder: Path, texts: dict[str, list[str]], outputs: list[str]) -> dict[str, "Counts"]:
    from sturdymt.data.formats.corrections import read_m2
    from sturdymt.data.formats.tokenised import tokenise_like
    from sturdymt.evaluation.correction import errant_statistics, gleu_statistics, m2_statistics

    if TOKENS in texts:
        sources, *references = ([*map(str.split, texts[name])] for name in sorted(texts) if name.startswith(TOKENS))
        return {
            "gleu": gleu_statistics([*map(tokenise_like, outputs, sources)], sources, [*zip(*references, strict=True)])
        }
    gold = [*read_m2(folder / GOLD)]
    tokens = [tokenise_like(output, sentence.tokens) for output, sentence in zip(outputs, gold, strict=True)]
    return {"m2": m2_statistics(tokens, gold), "errant": errant_statistics(tokens, gold)}
