"""A Hugging Face model as one of our model folders, which plain transformers still loads."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sturdymt.config.schema import Config
from sturdymt.files import TRAINING, write_record, written_aside
from sturdymt.inference.card import CTRANSLATE2, FORMAT, Card
from sturdymt_models.segmentation.pretrained import FAMILIES, Tokenizer, load_tokenizer

if TYPE_CHECKING:
    from torch import Tensor


def save_pretrained(
    folder: Path, config: Config, start: Path, weights: "dict[str, Tensor]", training: dict[str, Any]
) -> None:
    """The model in `start`, with these weights in the place of its own."""
    from sturdymt_models.architectures.pretrained import load_pretrained

    model, tokenizer = load_pretrained(start), Tokenizer.load(start)
    for name, value in weights.items():
        model.get_parameter(name.removeprefix("hf.")).data.copy_(value)
    card = Card(
        direction=config.direction,
        method=config.method.name,
        model=config.model.model_copy(update={"pretrained": shown_name(str(config.model.pretrained))}),
        segmentation="hf",
        vocabulary=len(tokenizer),
        max_tokens=config.segmentation.max_tokens,
        parameters=model.num_parameters(),
    )
    with written_aside(folder) as aside:
        model.save_pretrained(aside)
        tokenizer.save(aside)
        card.write(aside)
        write_record(aside / TRAINING, FORMAT, training)
        del model
        convert_pretrained(aside, aside / CTRANSLATE2)


def convert_pretrained(folder: Path, converted: Path, quantization: str | None = None) -> None:
    """It makes nothing of a model that CTranslate2 does not know, which transformers then decodes."""
    from ctranslate2.converters import TransformersConverter

    from sturdymt_models.architectures.pretrained import load_pretrained

    class SafeConverter(TransformersConverter):  # type: ignore[misc]
        def load_model(self, *arguments: object, **options: object) -> Any:
            return load_pretrained(folder)

        def load_tokenizer(self, *arguments: object, **options: object) -> Any:
            return load_tokenizer(folder)

    if converts_pretrained(folder):
        SafeConverter(str(folder)).convert(str(converted), quantization=quantization)


def converts_pretrained(folder: Path) -> bool:
    return json.loads((folder / "config.json").read_bytes()).get("model_type") in FAMILIES


def shown_name(name: str) -> str:
    """A model that is handed on should not tell where its files lay."""
    on_hub = re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?(@.+)?", name) and not Path(name).is_dir()
    return name if on_hub else Path(name).name
