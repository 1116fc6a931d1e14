"""Our Transformer in CTranslate2's format. Weights stay fp32 on disk, and are quantised on loading."""

from pathlib import Path
from typing import Any

import torch
from ctranslate2.specs import Activation, TransformerSpec
from torch import nn

from sturdymt_models.architectures.transformer import Sublayer, Transformer, sinusoids
from sturdymt_models.search.limits import output_limit
from sturdymt_models.segmentation.sides import Sides


def convert(
    network: Transformer, segmenters: Sides, max_tokens: int, folder: Path, quantization: str | None = None
) -> None:
    config = network.config
    spec = TransformerSpec.from_config(
        (config.encoder_layers, config.decoder_layers),
        config.heads,
        pre_norm=config.norm == "pre",
        activation=Activation.RELU if config.activation == "relu" else Activation.GELU,
    )
    _copy(network.source_embedding or network.embedding, spec.encoder.embeddings[0])
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = network.embedding.weight.detach().numpy()
    # No source is longer: see CHARACTERS_PER_TOKEN.
    positions = sinusoids(output_limit(max_tokens) + 1, config.dim, torch.device("cpu"), torch.float32).numpy()
    sides: list[tuple[Any, Any, nn.Module]] = [
        (spec.encoder, network.encoder, network.encoder_norm),
        (spec.decoder, network.decoder, network.decoder_norm),
    ]
    for side, layers, final_norm in sides:
        side.position_encodings.encodings = positions
        if config.norm == "pre":
            _copy(final_norm, side.layer_norm)
        for theirs, ours in zip(side.layer, layers, strict=True):
            _copy_sublayer(ours.self_attention, theirs.self_attention.layer_norm, *theirs.self_attention.linear)
            _copy_sublayer(ours.feed_forward, theirs.ffn.layer_norm, theirs.ffn.linear_0, theirs.ffn.linear_1)
            if side is spec.decoder:
                queries, keys_values, out = theirs.attention.linear
                _copy_sublayer(ours.source_attention, theirs.attention.layer_norm, queries, out)
                _copy(ours.source_keys_values, keys_values)
    spec.config.add_source_eos = True
    spec.register_source_vocabulary(segmenters.source.pieces)
    spec.register_target_vocabulary(segmenters.target.pieces)
    spec.validate()
    spec.optimize(quantization)
    folder.mkdir()
    spec.save(str(folder))


def _copy_sublayer(sublayer: Sublayer, norm: Any, into: Any, out: Any) -> None:
    for module, spec in ((sublayer.norm, norm), (sublayer.into, into), (sublayer.out, out)):
        _copy(module, spec)


def _copy(module: nn.Module, spec: Any) -> None:
    names = ("gamma", "beta") if isinstance(module, nn.LayerNorm) else ("weight", "bias")
    for name, parameter in zip(names, module.parameters(), strict=False):  # a bias is optional
        setattr(spec, name, parameter.detach().numpy())
