"""A model's folder: its file names, and the record that says what it holds."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from sturdymt.config.schema import Config
from sturdymt.files import read_record, write_record
from sturdymt_models.architectures.config import TransformerConfig
from sturdymt_models.errors import UserError
from sturdymt_models.segmentation.sides import segmenter

FORMAT = 1
CARD = "model.json"
WEIGHTS = "model.safetensors"
CTRANSLATE2 = "ctranslate2"
TRAINING = "training.json"


class Card(BaseModel):
    direction: str
    method: str
    model: TransformerConfig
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
        try:
            return cls.model_validate(read_record(folder / CARD, FORMAT))
        except ValidationError:
            raise UserError(f"{folder / CARD} is damaged. Copy the model's folder again.") from None

    def write(self, folder: Path) -> None:
        write_record(folder / CARD, FORMAT, self.model_dump())


def converts(model: TransformerConfig) -> bool:
    """Whether CTranslate2 can run it."""
    return model.architecture == "transformer"


def model_files(config: Config) -> set[str]:
    segmenters = (segmenter(name).FILE for name in ("bpe", config.segmentation.name))
    return {CARD, WEIGHTS, TRAINING, *segmenters, *([f"{CTRANSLATE2}/model.bin"] if converts(config.model) else [])}


def read_training(folder: Path) -> dict[str, Any]:
    """The `hardware` that trained a model, and its `curve`."""
    return read_record(folder / TRAINING, FORMAT)
