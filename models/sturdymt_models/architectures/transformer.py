"""The Transformer of Vaswani et al. (2017), with one embedding table for target, output and a BPE source."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cache, partial
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from sturdymt_models.architectures.attention import History, Memory, attend_within
from sturdymt_models.architectures.config import ModelConfig
from sturdymt_models.architectures.dropout import Dropout
from sturdymt_models.architectures.network import Network
from sturdymt_models.architectures.output import Output
from sturdymt_models.architectures.packing import Packed
from sturdymt_models.devices import to_device
from sturdymt_models.ragged import Ragged, join
from sturdymt_models.segmentation.symbols import EOS

Mix = Callable[[Tensor], Tensor]
ACTIVATIONS: dict[str, Mix] = {"relu": torch.relu_, "gelu": functional.gelu}


@cache
def sinusoids(length: int, dim: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """[length, dim]: sines in the first half, cosines in the second."""
    with torch.inference_mode(False):
        angles = torch.arange(length)[:, None] * 10000 ** (-torch.arange(0, dim, 2) / dim)
        return to_device(torch.cat([angles.sin(), angles.cos()], dim=1).numpy(), device).to(dtype)


class Sublayer(nn.Module):
    """x + out(mix(into(x))), normalised. `mix` is attention or an activation.

    Attention's inputs have no bias. The keys' would have no effect, so Adam would train it on rounding errors alone.
    """

    def __init__(self, config: ModelConfig, before_mix: int, after_mix: int, bias: bool = False) -> None:
        super().__init__()
        self.pre_norm = config.norm == "pre"
        self.norm = nn.LayerNorm(config.dim)
        self.into = nn.Linear(config.dim, before_mix, bias)
        self.out = nn.Linear(after_mix, config.dim)
        self.dropout = Dropout(config.dropout)

    def forward(self, x: Tensor, mix: Mix) -> Tensor:
        x = self.dropout(self.out(mix(self.into(self.norm(x) if self.pre_norm else x))), onto=x)
        return x if self.pre_norm else self.norm(x)


class EncoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention = Sublayer(config, 3 * config.dim, config.dim)
        self.feed_forward = Sublayer(config, config.feed_forward, config.feed_forward, bias=True)
        self.activation = ACTIVATIONS[config.activation]

    def forward(self, x: Tensor, attend_self: Mix) -> Tensor:
        return self.feed_forward(self.self_attention(x, attend_self), self.activation)


class DecoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention = Sublayer(config, 3 * config.dim, config.dim)
        self.source_keys_values = nn.Linear(config.dim, 2 * config.dim, bias=False)
        self.source_attention = Sublayer(config, config.dim, config.dim)
        self.feed_forward = Sublayer(config, config.feed_forward, config.feed_forward, bias=True)
        self.activation = ACTIVATIONS[config.activation]

    def read(self, source: Packed, encoded: Tensor) -> Memory:
        return Memory(source, self.source_keys_values(encoded))

    def forward(self, x: Tensor, attend_self: Mix, attend_source: Mix) -> Tensor:
        x = self.source_attention(self.self_attention(x, attend_self), attend_source)
        return self.feed_forward(x, self.activation)


# Decoder layers, each with what it reads of the source.
Stack = Sequence[tuple[DecoderLayer, Memory]]


class Transformer(Network):
    def __init__(self, config: ModelConfig, vocabulary: int, source_vocabulary: int | None = None) -> None:
        super().__init__()
        self.config, self.encoded_dim = config, config.dim
        self.embedding = nn.Embedding(vocabulary, config.dim)
        self.dropout = Dropout(config.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        final_norm = nn.LayerNorm if config.norm == "pre" else nn.Identity
        self.encoder_norm, self.decoder_norm = final_norm(config.dim), final_norm(config.dim)
        self.output = Output(self.embedding.weight)  # type: ignore[arg-type]
        nn.init.normal_(self.embedding.weight, std=config.dim**-0.5)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.xavier_uniform_(module.weight, gain=0.5)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)
        self.source_embedding = self.make_source_embedding(source_vocabulary) if source_vocabulary else None

    def make_source_embedding(self, size: int) -> nn.Module:
        table = nn.Embedding(size, self.config.dim)
        nn.init.normal_(table.weight, std=self.config.dim**-0.5)
        return table

    def embed_source(self, sources: Ragged, mute_last: bool = False) -> tuple[Packed, Tensor]:
        """The encoder's positions, and a vector of about unit length for each."""
        source = self.pack(sources, mute_last)
        return source, (self.source_embedding or self.embedding)(source.ids)

    def place(self, vectors: Tensor, positions: Tensor, width: int) -> Tensor:
        table = sinusoids(1 << width.bit_length(), self.config.dim, vectors.device, vectors.dtype)
        return torch.add(table.index_select(0, positions), vectors, alpha=self.config.dim**0.5)

    def encode(self, sources: Ragged, rep: Tensor | None = None) -> tuple[Packed, Tensor]:
        """`rep` is one more input at the end of each source. It has no position, and nothing attends to it."""
        closed = join(sources, EOS) if rep is None else join(sources, EOS, EOS)
        source, vectors = self.embed_source(closed, mute_last=rep is not None)
        x = self.place(vectors, source.positions, source.width)
        if rep is not None:
            x = x.index_put((source.last_rows,), rep.to(x.dtype))
        x = self.dropout(x)
        for layer in self.encoder:
            x = layer(x, partial(attend_within, source, False))
        return source, self.encoder_norm(x)

    def rep_input(self) -> Tensor:
        return self.embed_source(Ragged.of([[EOS]]))[1][0].detach() * self.config.dim**0.5

    def encoder_alone(self) -> Self:
        copy = deepcopy(self)
        del copy.decoder
        return copy

    def read(self, source: Packed, encoded: Tensor) -> Stack:
        return [(layer, layer.read(source, encoded)) for layer in self.decoder if isinstance(layer, DecoderLayer)]

    def decode(self, stack: Stack, inputs: Ragged, fed: Tensor | None = None) -> Tensor:
        target = self.pack(inputs)
        x = self.place(self.embedding(target.ids), target.positions, target.width)
        x = self.dropout(x if fed is None else x + fed)
        for layer, memory in stack:
            x = layer(x, partial(attend_within, target, True), partial(memory.attend, target))
        return self.decoder_norm(x)

    def decoding(self, stack: Stack) -> "Decoding":
        return Decoding(self, stack)


class Decoding:
    """On a key-value cache."""

    def __init__(self, model: Transformer, stack: Stack) -> None:
        self.device = model.embedding.weight.device
        self._model, self._stack, self._position = model, stack, 0
        self._histories = [History(model.config.heads) for _ in stack]

    def step(self, tokens: Tensor, fed: Tensor | None = None) -> Tensor:
        positions = torch.full_like(tokens, self._position)
        x = self._model.place(self._model.embedding(tokens), positions, self._position + 1)
        x = x if fed is None else x + fed
        for (layer, memory), history in zip(self._stack, self._histories, strict=True):
            x = layer(x, history.attend_step, memory.attend_step)
        self._position += 1
        return self._model.output.log_probabilities(self._model.decoder_norm(x))

    def keep(self, hypotheses: Tensor, sentences: Tensor | None) -> None:
        for (_, memory), history in zip(self._stack, self._histories, strict=True):
            history.keep(hypotheses)
            if sentences is not None:
                memory.keep(sentences)
