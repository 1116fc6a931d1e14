"""CTranslate2 and sacreBLEU called directly, at their fastest settings.

Usage: ct2_direct.py translate MODEL SENTENCEPIECE PRECISION FILE
       ct2_direct.py score JOB.json
"""

import json
import os
import sys
from pathlib import Path
from typing import cast

import ctranslate2
import sentencepiece


class Direct:
    def __init__(self, model: str, vocabulary: str, precision: str, length_penalty: float = 0.6) -> None:
        self._length_penalty = length_penalty
        self._pieces = sentencepiece.SentencePieceProcessor(model_file=vocabulary)
        cores = len(os.sched_getaffinity(0))
        self._translator = ctranslate2.Translator(model, compute_type=precision, inter_threads=cores, intra_threads=1)

    def translate(self, lines: list[str]) -> list[str]:
        """Given the whole file at once, CTranslate2 sorts it by length and keeps every core busy."""
        rows = self._pieces.encode(lines, out_type=str)
        results = self._translator.translate_batch(
            rows,
            max_batch_size=64,
            beam_size=4,
            length_penalty=self._length_penalty,
            max_decoding_length=min(256, 2 * max(map(len, rows))),
        )
        return self._pieces.decode([result.hypotheses[0] for result in results])


def read(path: str) -> list[str]:
    return Path(path).read_text(encoding="utf-8").split("\n")[:-1]


def translate(model: str, vocabulary: str, precision: str, file: str) -> None:
    print(*Direct(model, vocabulary, precision).translate(read(file)), sep="\n")


def score(job_file: str) -> None:
    """Each of `models` on each of `sets`. Significance is an interval for one model, and a paired test for more."""
    from sacrebleu import BLEU, CHRF
    from sacrebleu.significance import PairedTest, Result

    job = json.loads(Path(job_file).read_text())
    references = {path: [read(path)] for path in {entry["reference"] for entry in job["sets"]}}
    metrics = {path: {"bleu": BLEU(references=r), "chrf": CHRF(references=r)} for path, r in references.items()}
    translators = [Direct(model, job["vocabulary"], "int8", job["length_penalty"]) for model in job["models"]]
    found: dict[str, list[float]] = {}
    for entry in job["sets"]:
        sources, both = read(entry["source"]), metrics[entry["reference"]]
        systems = [(str(n), translator.translate(sources)) for n, translator in enumerate(translators)]
        samples = 1000 if entry["significance"] else 1
        if samples > 1 and len(systems) > 1:
            _, table = PairedTest([*systems], both, None, "bs", n_samples=samples)()
            found[entry["name"]] = [cast(Result, result).score for result in table["BLEU"]]
        else:
            scores = [[metric.corpus_score(lines, None, samples) for metric in both.values()] for _, lines in systems]
            found[entry["name"]] = [bleu.score for bleu, _ in scores]
    print(json.dumps(found))


if __name__ == "__main__":
    {"translate": translate, "score": score}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
