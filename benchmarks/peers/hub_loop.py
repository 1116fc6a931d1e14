"""A Hugging Face T5 model on several files, as a user would write it: with `generate`, or with CTranslate2.

Usage: hub_loop.py sdpa|eager|ctranslate2 JOB.json, where the first two are `generate` with that attention
"""

import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import transformers

Translate = Callable[[list[str]], list[str]]


def generate(job: dict[str, Any], tokenizer: Any, attention: str) -> Translate:
    import torch

    dtype = torch.bfloat16 if job["precision"] == "bf16" else torch.float32
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(job["model"], dtype=dtype, attn_implementation=attention)

    def translate(lines: list[str]) -> list[str]:
        order, found = sorted(lines, key=len), dict[str, str]()
        for start in range(0, len(order), job["batch"]):
            inputs = tokenizer(batch := order[start : start + job["batch"]], padding=True, return_tensors="pt")
            limit = 2 * inputs["input_ids"].shape[1]
            outputs = model.generate(
                **inputs, num_beams=4, length_penalty=0.6, early_stopping=True, max_new_tokens=limit
            )
            found.update(zip(batch, tokenizer.batch_decode(outputs, skip_special_tokens=True), strict=True))
        return [found[line] for line in lines]

    return translate


def ctranslate2(job: dict[str, Any], tokenizer: Any) -> Translate:
    from ctranslate2 import Translator

    model = Translator(
        job["converted"], compute_type="int8", inter_threads=len(os.sched_getaffinity(0)), intra_threads=1
    )

    def translate(lines: list[str]) -> list[str]:
        rows = [*map(tokenizer.convert_ids_to_tokens, tokenizer(lines)["input_ids"])]
        search = {"beam_size": 4, "length_penalty": 0.6, "max_decoding_length": 2 * max(map(len, rows))}
        results = model.translate_batch(rows, max_batch_size=job["batch"], **search)
        ids = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
        return tokenizer.batch_decode(ids, skip_special_tokens=True)

    return translate


def main(way: str, job_file: str) -> None:
    from sacrebleu import BLEU, CHRF

    job = json.loads(Path(job_file).read_text())
    references, *texts = (Path(file).read_text(encoding="utf-8").split("\n")[:-1] for file in job["files"])
    translate = ctranslate2 if way == "ctranslate2" else partial(generate, attention=way)
    # All the texts at once, which fills batches best.
    outputs = translate(job, transformers.AutoTokenizer.from_pretrained(job["model"]))(
        [job["prefix"] + line for text in texts for line in text]
    )
    metrics, size = [BLEU(references=[references]), CHRF(references=[references])], len(references)
    scores = [
        [m.corpus_score(outputs[n : n + size], None).score for m in metrics] for n in range(0, len(outputs), size)
    ]
    print(json.dumps(scores))


if __name__ == "__main__":
    main(*sys.argv[1:])
