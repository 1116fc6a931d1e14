"""A model as a folder to ship: CTranslate2's files, the segmenters, and a model card."""

import shutil
from pathlib import Path

from sturdymt.files import write_lines, written_aside
from sturdymt.inference.card import CONVERTED, CTRANSLATE2, Card
from sturdymt.inference.model_card import History, model_card
from sturdymt.inference.translator import loading
from sturdymt_models.errors import UserError
from sturdymt_models.segmentation.pretrained import Tokenizer
from sturdymt_models.segmentation.sides import Sides


def export(model: Path, folder: Path, history: History | None, int8: bool = False, any_kind: bool = False) -> None:
    """With `any_kind`, a network that CTranslate2 cannot run is copied as it is."""
    card = Card.read(model)
    if folder.exists():
        raise UserError(f"{folder} exists already. Name a new folder.")
    if (model / CONVERTED).is_file():
        raise UserError("This model is an export already. Name the one that it came from.")
    if not (converts := (model / CTRANSLATE2).is_dir()) and (int8 or not any_kind):
        raise UserError(f"CTranslate2 cannot run a {card.model.architecture} model. It can be served with --register.")
    with written_aside(folder) as aside, loading(model):
        sides = Sides.load(card.segmentation, card.direction, model, model)
        if int8:
            _quantise(model, card, sides, aside)
        else:
            shutil.copytree(model / CTRANSLATE2 if converts else model, aside)
        sides.save(aside)
        card.write(aside)
        frame = sides.source.frame if isinstance(sides.source, Tokenizer) else None
        write_lines(aside / "README.md", model_card(card, frame, history))


def _quantise(model: Path, card: Card, sides: Sides, folder: Path) -> None:
    from sturdymt.inference.conversion import convert
    from sturdymt.inference.pretrained import convert_pretrained
    from sturdymt.inference.weights import load_network
    from sturdymt_models.architectures.transformer import Transformer

    if card.model.pretrained:
        convert_pretrained(model, folder, "int8")
    elif isinstance(network := load_network(model), Transformer):
        convert(network, sides, card.max_tokens, folder, "int8")
