"""A model's folder: its file names, and the record that says what it holds."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from sturdymt.files import read_record, write_record
from sturdymt_models.architectures.config import TransformerConfig
from sturdymt_models.errors import UserError

FORMAT = 1
CARD = "model.json"
WEIGHTS = "model.safetensors"
CTRANSLATE2 = "ctranslate2"
TRAINING = "training.json"
FILES = (CARD, WEIGHTS, TRAINING, "sentencepiece.model", f"{CTRANSLATE2}/model.bin")


class Card(BaseModel):
    direction: str
    method: str
    model: TransformerConfig
    segmentation: str
    vocabulary: int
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


def read_training(folder: Path) -> dict[str, Any]:
    """The `hardware` that trained a model, and its `curve`."""
    return read_record(folder / TRAINING, FORMAT)
