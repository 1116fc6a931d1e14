"""`sturdy audit` of t5-small, against a plain `transformers` loop and against CTranslate2 called directly."""

import csv
import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.environments import CACHE, peer, sturdy
from benchmarks.machine import PRECISION
from benchmarks.timing import OURS, Figures, Side, alternate, ratios
from benchmarks.workload import distinct, text_file, workspace
from sturdymt import api
from sturdymt.data.hub import model_files
from sturdymt.data.public import public_files
from sturdymt.data.reader import read_lines
from sturdymt.inference.decoders import Ctranslate2Decoder
from sturdymt.inference.pretrained import convert_pretrained

MODEL, KINDS, RATE = "google-t5/t5-small", ("key", "garble"), 0.2


def measure(rounds: int) -> Figures:
    folder, converted = model_files(MODEL, Path())[0].parent, CACHE / "t5-small"
    if not converted.exists():
        convert_pretrained(folder, converted)
    api.load(f"hf:{MODEL}", direction="en-de")  # so that we have converted it beforehand too
    large, small = (_race(folder, converted, lines, rounds) for lines in (250, 20))
    return large | {"cases": {"small": small}}


def _race(model: Path, converted: Path, lines: int, rounds: int) -> Figures:
    german, english = public_files("newstest2013", "test", "en", "de")[0]
    translation, sources = dict(zip(read_lines(english), read_lines(german), strict=True)), distinct(english, lines)
    texts = [[translation[line] for line in sources], sources, *(api.noise(sources, k, RATE, seed=0) for k in KINDS)]
    files = [text_file(f"audit-{lines}-{number}", text) for number, text in enumerate(texts)]
    job = {"model": model, "converted": converted, "files": files, "precision": PRECISION}
    job |= {"batch": Ctranslate2Decoder.batch_sentences, "prefix": "translate English to German: "}
    work = lines * (1 + len(KINDS))

    def ours() -> Figures:
        grid = ("--direction", "en-de", "--kinds", ",".join(KINDS), "--rates", RATE)
        with TemporaryDirectory() as fresh:
            done = sturdy(Path(fresh), "audit", f"hf:{MODEL}", "--ref", files[0], "--src", files[1], *grid)
            clean = next(csv.DictReader(read_lines(Path(fresh, "reports/audit/results.csv"))))
        return done.figures(work) | {"bleu": float(clean["bleu"])}

    def theirs(way: str) -> Figures:
        done = peer("hub", "hub_loop.py", workspace(), way, job)
        return done.figures(work) | {"bleu": json.loads(done.stdout)[0][0]}

    sides: dict[str, Side] = {OURS: ours} | {way: partial(theirs, way) for way in ("sdpa", "eager", "ctranslate2")}
    runs = alternate(sides, rounds)
    direct = {OURS: runs[OURS], "ctranslate2": runs.pop("ctranslate2")}
    return ratios(runs) | {"against_ctranslate2": ratios(direct)}
