"""The README.md of an exported model."""

import re
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any, NamedTuple

from sturdymt.inference.card import Card
from sturdymt_models.segmentation.pretrained import Frame

_RECIPE = ("seed", "train.steps", "finetune.steps", "finetune.cost", "noise.kind", "noise.rate", "noise.sentences")


class History(NamedTuple):
    """A model's MLflow run."""

    run_id: str
    params: Mapping[str, str]
    metrics: Mapping[str, float]
    tags: Mapping[str, str]
    data: Mapping[str, tuple[str, Mapping[str, Any]]]  # each folder's DVC hash and summary


def model_card(card: Card, frame: Frame | None, history: History | None) -> Iterator[str]:
    """It holds no sentence and no path of the user's."""
    origin = f", from `{card.model.pretrained}`, whose licence applies" if card.model.pretrained else ""
    yield f"# {card.direction} translation model\n"
    yield (
        f"A {card.model.architecture} model with {card.parameters:,} parameters, made by the method "
        f"`{card.method}`{origin}. Exported by SturdyMT {version('sturdymt')}.\n"
    )
    yield from _use(card, frame)
    if history:
        yield from _data(history)
        yield from _scores(history)
    else:
        yield "## Data and scores\n\nUnknown: no MLflow run of this model was found. `sturdy audit` can score it.\n"
    yield "## Limits\n"
    yield f"- It translates {card.direction.replace('-', ' to ')}, one sentence or short paragraph at a time."
    yield f"- SturdyMT splits a line of over {card.max_tokens} tokens. CTranslate2 alone does not."
    yield "- The scores hold for text like the test set, and for the listed kinds of noise. Audit it on your own text."
    yield "- It can drop or change numbers, names and URLs, and gives no sign when it is wrong."
    if history and history.tags.get("sturdy.synthetic") == "True":
        yield "- **It was trained on the demo's synthetic sentences, and cannot translate real text.**"


def _use(card: Card, frame: Frame | None) -> Iterator[str]:
    yield "## Use\n\n```bash\nsturdy translate FOLDER input.txt\n```\n"
    if card.segmentation == "bpe" and card.model.architecture == "transformer":
        load = 'import sentencepiece\n\npieces = sentencepiece.SentencePieceProcessor(f"{folder}/sentencepiece.model")'
        call, decode = "[pieces.encode(text, out_type=str)]", "pieces.decode(result.hypotheses[0])"
    elif frame:
        load = "import transformers\n\npieces = transformers.AutoTokenizer.from_pretrained(folder)"
        call = f"[{[*frame.before]} + pieces.tokenize(text) + {[*frame.after]}]"
        call += f", [{[*frame.opening]}]" * bool(frame.opening)
        decode = "pieces.decode(pieces.convert_tokens_to_ids(result.hypotheses[0]), skip_special_tokens=True)"
    else:
        return
    yield f"Or without SturdyMT, given `folder` and `text`:\n\n```python\nimport ctranslate2\n{load}"
    yield 'model = ctranslate2.Translator(folder, compute_type="int8")'
    yield f"(result,) = model.translate_batch({call}, beam_size=4, length_penalty=0.6)\nprint({decode})\n```\n"


def _data(history: History) -> Iterator[str]:
    corpus = next((summary for name, (_, summary) in history.data.items() if name.startswith("data/corpus/")), {})
    sizes = ", ".join(f"{corpus[split]:,} {split}" for split in ("train", "dev", "test") if split in corpus)
    yield f"## Data\n\nThe corpus is `{history.params.get('data')}`: {sizes} pairs."
    if own := [split for split in ("train", "dev", "test") if f"{split}_translated_by_model" in corpus]:
        yield f"In {', '.join(own)}, targets are the starting model's own translations, and not a person's."
    recipe = ", ".join(f"`{key}={history.params[key]}`" for key in _RECIPE if key in history.params)
    commit = history.tags.get("mlflow.source.git.commit")
    yield f"\nSettings: {recipe}. MLflow run `{history.run_id}`{f', git commit `{commit}`' if commit else ''}.\n"
    yield "| Stored data | DVC hash |\n|---|---|"
    yield from (f"| `{name}` | `{md5}` |" for name, (md5, _) in sorted(history.data.items()) if "/noisy/" not in name)
    yield ""


def _scores(history: History) -> Iterator[str]:
    yield "## Test scores\n\n| Text | BLEU | chrF |\n|---|---:|---:|"
    for name, bleu in sorted(history.metrics.items(), key=lambda each: (each[0] != "test/bleu_clean", each[0])):
        if name.startswith("test/bleu_") and bleu == bleu:  # a withdrawn score is NaN
            text = re.sub(r"_0?(\d+(?:\.\d+)?)$", r", \1% of words", name.removeprefix("test/bleu_")).replace("_", "-")
            yield f"| {text} | {bleu:.1f} | {history.metrics[name.replace('bleu', 'chrf', 1)]:.1f} |"
    decoding = ", ".join(
        f"`{key}={value}`" for key, value in sorted(history.tags.items()) if key.startswith("decoding.")
    )
    yield f"\nDecoded with {decoding}. Signatures:\n"
    yield from (f"    {part}" for part in history.tags.get("sturdy.signature", "").split())
    yield ""
