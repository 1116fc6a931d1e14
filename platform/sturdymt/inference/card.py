"""A model's folder: its file names, and the record that says what it holds."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from sturdymt.config.schema import Config
from sturdymt.data.noise_models import noise_model_files
from sturdymt.files import CARD, TRAINING, WEIGHTS, read_record, write_record
from sturdymt_models.architectures.config import ModelConfig
from sturdymt_models.errors import UserError
from sturdymt_models.segmentation.pretrained import Tokenizer
from sturdymt_models.segmentation.sides import segmenter, truecasing_file

FORMAT = 1
CTRANSLATE2, CONVERTED = "ctranslate2", "model.bin"


class Card(BaseModel):
    direction: str
    method: str
    model: ModelConfig
    segmentation: str
    vocabulary: int
    source_vocabulary: int | None = None  # if the source has its own
    max_tokens: int
    parameters: int

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / CARD).is_file():
            hint = f"Did you mean {folder / 'model'}?" if (folder / "model" / CARD).is_file() else ""
            raise UserError(f"{folder} holds no model. {hint or 'Name a folder from `sturdy train` or results.csv.'}")
        if "kind" in (record := read_record(folder / CARD, FORMAT)):
            raise UserError(
                f"{folder} holds a noise model, which does not translate. Give it to `sturdy noise --model`."
            )
        try:
            return cls.model_validate(record)
        except ValidationError:
            raise UserError(f"{folder / CARD} is damaged. Copy the model's folder again.") from None

    def write(self, folder: Path) -> None:
        write_record(folder / CARD, FORMAT, self.model_dump())


def converts(model: ModelConfig) -> bool:
    """Whether CTranslate2 can run it."""
    return model.architecture == "transformer"


def model_files(config: Config) -> set[str]:
    if config.learns_noise:
        return {TRAINING, *noise_model_files(config.method.name, config.editor)}
    if config.model.pretrained:
        return {CARD, WEIGHTS, TRAINING, Tokenizer.FILE, "config.json"}
    segmenters = [segmenter(name).FILE for name in ("bpe", config.segmentation.name)]
    if config.segmentation.name == "moses":
        segmenters += map(truecasing_file, (config.source, config.target))
    return {CARD, WEIGHTS, TRAINING, *segmenters, *([f"{CTRANSLATE2}/{CONVERTED}"] if converts(config.model) else [])}


def read_training(folder: Path) -> dict[str, Any]:
    """The `hardware` that trained a model, and its `curve`."""
    return read_record(folder / TRAINING, FORMAT)
