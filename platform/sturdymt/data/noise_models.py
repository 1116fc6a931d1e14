"""A noise model's folder. Loading it runs no code."""

import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel, ValidationError

from sturdymt.data.store import Store, Stored, Summary
from sturdymt.files import CARD, WEIGHTS, read_record, write_record
from sturdymt_models.architectures.config import ModelConfig
from sturdymt_models.errors import UserError
from sturdymt_models.noise.kinds import NEURAL_KINDS
from sturdymt_models.noise.learned.settings import EditorConfig
from sturdymt_models.noise.spelling import language

if TYPE_CHECKING:
    from sturdymt_models.noise.learned.counted import Counted
    from sturdymt_models.noise.learned.neural import NeuralGenerator
    from sturdymt_models.noise.learned.noiser import LearnedNoiser

FORMAT = 1
CHANCES, PRIOR = "chances.json", "prior.safetensors"


class NoiseCard(BaseModel):
    kind: str
    corpus: str
    lang: str
    editor: EditorConfig
    model: ModelConfig | None
    parameters: int
    rate: float  # the share of words that its corpus's noise changes
    intensity: float  # at which it changed as many on the dev set

    @classmethod
    def read(cls, folder: Path, kind: str | None = None, lang: str | None = None) -> Self:
        advice = "Name a folder from noise.csv, or from: sturdy train method=vae corpus=NAME"
        record = read_record(folder / CARD, FORMAT) if (folder / CARD).is_file() else {}
        if "kind" not in record:
            hint = f"Did you mean {folder / 'model'}?" if (folder / "model" / CARD).is_file() else advice
            raise UserError(f"{folder} holds no noise model. {hint}")
        try:
            card = cls.model_validate(record)
        except ValidationError:
            raise UserError(f"{folder / CARD} is damaged. Copy the model's folder again.") from None
        if kind not in (None, card.kind):
            raise UserError(f"{folder} holds a {card.kind} model, not a {kind} one. Change the kind or the folder.")
        if lang and language(lang) != language(card.lang):
            raise UserError(f"{folder} learnt noise in {card.lang}, and this text is in {lang}. Use another model.")
        return card

    def write(self, folder: Path) -> None:
        write_record(folder / CARD, FORMAT, self.model_dump())


def noise_model_files(kind: str, editor: EditorConfig) -> set[str]:
    if kind not in NEURAL_KINDS:
        return {CARD, CHANCES}
    prior = [PRIOR] if kind == "vae" and editor.prior == "fitted" else []
    return {CARD, WEIGHTS, "inventory.json", "sentencepiece.model" if editor.subwords else "words.json", *prior}


def stored_noise_model(store: Store, folder: Path, kind: str, lang: str) -> Stored:
    """A copy among the data, so that DVC versions it and every worker can reach it."""
    card = NoiseCard.read(folder, kind, lang)
    names = sorted(noise_model_files(kind, card.editor))

    def build(copy: Path) -> Summary:
        for name in names:
            shutil.copyfile(folder / name, copy / name)
        return {"edit_rate": card.rate}

    return store.get(f"noise-models/{kind}", {name: store.source_md5(folder / name) for name in names}, build)


def load_noiser(
    folder: Path, seed: int, protect: bool = True, example: tuple[str, str] | None = None
) -> "LearnedNoiser":
    """At the intensity that gives its corpus's edit rate. `example` is a clean and a noisy sentence, for a VAE."""
    from safetensors import SafetensorError

    from sturdymt_models.noise.learned.likeness import Likeness
    from sturdymt_models.noise.learned.noiser import LearnedNoiser

    card = NoiseCard.read(folder)
    try:
        generator = _neural(folder, card, example) if card.kind in NEURAL_KINDS else _counted(folder, card)
    except (OSError, RuntimeError, ValueError, LookupError, TypeError, SafetensorError) as error:
        raise UserError(f"The model in {folder} does not load: {error}. Copy its whole folder again.") from error
    steered = Likeness(generator, example) if example else generator
    return LearnedNoiser(steered, card.lang, seed, card.intensity, card.editor.guard, protect)


def counted_kind(kind: str) -> "type[Counted]":
    from sturdymt_models.noise.learned.counted import Table
    from sturdymt_models.noise.learned.synth import Synth

    return Synth if kind == "synth" else Table


def _counted(folder: Path, card: NoiseCard) -> "Counted":
    return counted_kind(card.kind)(card.lang, json.loads((folder / CHANCES).read_bytes()))


def _neural(folder: Path, card: NoiseCard, example: tuple[str, str] | None) -> "NeuralGenerator":
    import torch
    from safetensors.torch import load_file

    from sturdymt.environment import keep_freed_memory
    from sturdymt_models.noise.learned.inventory import Inventory
    from sturdymt_models.noise.learned.network import EditNetwork
    from sturdymt_models.noise.learned.neural import FittedPrior, NeuralGenerator

    assert card.model
    keep_freed_memory()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    inventory, weights = Inventory.load(folder), load_file(folder / WEIGHTS)
    network = EditNetwork.trained(card.model, inventory, weights).to(device)
    prior = (
        FittedPrior(**load_file(folder / PRIOR, device)) if PRIOR in noise_model_files(card.kind, card.editor) else None
    )
    return NeuralGenerator(network, inventory, card.editor, prior, example)
