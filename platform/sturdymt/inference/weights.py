"""Saving and loading a network. Weights are safetensors, so loading runs no code."""

from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from torch import Tensor

from sturdymt.config.schema import Config
from sturdymt.files import TRAINING, WEIGHTS, write_record, written_aside
from sturdymt.inference.card import CTRANSLATE2, FORMAT, Card, converts
from sturdymt.inference.conversion import convert
from sturdymt_models.architectures.config import ModelConfig
from sturdymt_models.architectures.network import Network
from sturdymt_models.architectures.networks import make_network
from sturdymt_models.architectures.pretrained import Pretrained
from sturdymt_models.architectures.transformer import Transformer
from sturdymt_models.segmentation.sides import Sides


def save_model(
    folder: Path, config: Config, sides: Sides, weights: dict[str, Tensor], training: dict[str, Any]
) -> None:
    """The folder appears whole or not at all."""
    card = Card(
        direction=config.direction,
        method=config.method.name,
        model=config.model,
        segmentation=config.segmentation.name,
        vocabulary=sides.sizes[0],
        source_vocabulary=sides.sizes[1],
        max_tokens=config.segmentation.max_tokens,
        parameters=sum(tensor.numel() for tensor in weights.values()),
    )
    with written_aside(folder) as aside:
        aside.mkdir()
        card.write(aside)
        sides.save(aside)
        save_file(weights, aside / WEIGHTS)
        write_record(aside / TRAINING, FORMAT, training)
        if converts(config.model) and isinstance(network := load_network(aside), Transformer):
            convert(network, sides, card.max_tokens, aside / CTRANSLATE2)


def load_network(folder: Path, settings: ModelConfig | None = None) -> Network:
    """`settings` say how a pretrained model is to be fine-tuned."""
    card = Card.read(folder)
    if card.model.pretrained:
        return Pretrained(settings or card.model, folder).eval()
    network, weights = make_network(card.model, card.vocabulary, card.source_vocabulary), load_file(folder / WEIGHTS)
    network.load_state_dict(weights | {"output.weight": weights["embedding.weight"]})
    return network.eval()
