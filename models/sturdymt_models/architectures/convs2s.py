"""ConvS2S (Gehring et al. 2017): gated convolutions, with attention in every decoder layer."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sturdymt_models.architectures.attention import Memory
from sturdymt_models.architectures.config import ModelConfig
from sturdymt_models.architectures.dropout import Dropout
from sturdymt_models.architectures.network import Network
from sturdymt_models.architectures.output import Output
from sturdymt_models.architectures.packing import Packed, filled
from sturdymt_models.devices import to_device
from sturdymt_models.ragged import Ragged, join, positions
from sturdymt_models.segmentation.symbols import EOS

HALF = 0.5**0.5  # keeps the variance of a sum of two
POSITIONS = 1024  # later ones share the last vector

Window = Callable[[int, Tensor, int], Tensor]  # (layer, [rows, channels], width) to [rows, width × channels]


class Normed(nn.Linear):
    """With weight normalisation: each output's weights are a direction and a gain."""

    def __init__(self, inputs: int, outputs: int, variance: float = 1) -> None:
        super().__init__(inputs, outputs)
        nn.init.normal_(self.weight, std=(variance / inputs) ** 0.5)
        nn.init.zeros_(self.bias)
        self.gain = nn.Parameter(self.weight.detach().norm(dim=1))

    def forward(self, input: Tensor) -> Tensor:
        scale = self.gain / self.weight.square().sum(1).sqrt()
        return functional.linear(input, self.weight * scale[:, None], self.bias)


class Block(nn.Module):
    def __init__(self, config: ModelConfig, inputs: int, channels: int, width: int, attends: bool) -> None:
        super().__init__()
        self.width = width
        self.convolution = Normed(width * inputs, 2 * channels, 4 * (1 - config.dropout))
        self.shortcut = nn.Identity() if inputs == channels else Normed(inputs, channels)
        if attends:
            self.query, self.context = Normed(channels, config.dim), Normed(config.dim, channels)


class Blocks(nn.Module):
    """The encoder or the decoder, from embedded tokens to states of the embeddings' size."""

    def __init__(self, config: ModelConfig, attends: bool) -> None:
        super().__init__()
        layers, kept = config.convolution_layers, 1 - config.dropout
        inputs = [channels for channels, _ in (layers[0], *layers)]
        self.positions, self.dropout = nn.Embedding(POSITIONS, config.dim), Dropout(config.dropout)
        self.first, self.last = Normed(config.dim, inputs[0], kept), Normed(inputs[-1], config.dim)
        self.blocks = nn.ModuleList(Block(config, n, *layer, attends) for n, layer in zip(inputs, layers, strict=False))

    def embed(self, vectors: Tensor, places: Tensor, fed: Tensor | None = None) -> Tensor:
        placed = vectors + self.positions(places.clamp(max=POSITIONS - 1))
        # `fed` has about unit variance, and the embeddings a hundredth of that.
        return self.dropout(placed if fed is None else placed + 0.1 * fed)

    def forward(self, embedded: Tensor, window: Window, attend: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        x = self.first(embedded)
        for layer, block in enumerate(self.blocks):
            assert isinstance(block, Block)
            h = functional.glu(block.convolution(window(layer, self.dropout(x), block.width)))
            if attend:
                h = (block.context(attend((block.query(h) + embedded) * HALF)) + h) * HALF
            x = (h + block.shortcut(x)) * HALF
        return self.last(x)


class Read(NamedTuple):
    memory: Memory
    scale: np.ndarray  # √(each source's length), by which the paper multiplies its context


class ConvS2S(Network):
    """The output layer is tied to the target's embeddings, and so is a BPE source."""

    def __init__(self, config: ModelConfig, vocabulary: int, source_vocabulary: int | None = None) -> None:
        super().__init__()
        self.config, self.encoded_dim = config, 2 * config.dim
        self.embedding = nn.Embedding(vocabulary, config.dim)
        self.source_embedding = nn.Embedding(source_vocabulary, config.dim) if source_vocabulary else None
        self.encoder, self.decoder = Blocks(config, attends=False), Blocks(config, attends=True)
        self.output = Output(self.embedding.weight)  # type: ignore[arg-type]
        for table in self.modules():
            if isinstance(table, nn.Embedding):
                nn.init.normal_(table.weight, std=0.1)

    def encode(self, sources: Ragged, rep: Tensor | None = None) -> tuple[Packed, Tensor]:
        """The states are attention's keys, and then its values."""
        source = self.pack(join(sources, EOS))
        embedded = self.encoder.embed((self.source_embedding or self.embedding)(source.ids), source.positions)
        keys = self.encoder(embedded, _Windows(source, causal=False))
        if keys.requires_grad:  # every decoder layer sends the encoder a gradient
            keys.register_hook(lambda gradient: gradient / (2 * len(self.decoder.blocks)))
        return source, torch.cat([keys, (keys + embedded) * HALF], dim=1)

    def read(self, source: Packed, encoded: Tensor) -> Read:
        return Read(Memory(source, encoded), np.sqrt(source.lengths, dtype=np.float32))

    def decode(self, stack: Read, inputs: Ragged, fed: Tensor | None = None) -> Tensor:
        target = self.pack(inputs)
        embedded = self.decoder.embed(self.embedding(target.ids), target.positions, fed)
        scale = filled(np.repeat(stack.scale, inputs.lengths))
        attend = _attention(partial(stack.memory.attend, target), scale, embedded)
        return self.decoder.dropout(self.decoder(embedded, _Windows(target, causal=True), attend))

    def decoding(self, stack: Read) -> "Decoding":
        return Decoding(self, stack)


class Decoding:
    """Each layer keeps the inputs that its window still covers."""

    def __init__(self, model: ConvS2S, read: Read) -> None:
        self.device = model.embedding.weight.device
        self._model, (self._memory, self._scale), self._position = model, read, 0
        self._past: dict[int, Tensor] = {}

    def step(self, tokens: Tensor, fed: Tensor | None = None) -> Tensor:
        model = self._model
        embedded = model.decoder.embed(model.embedding(tokens), torch.full_like(tokens, self._position), fed)
        self._position += 1
        scale = np.repeat(self._scale, len(tokens) // len(self._scale))
        attend = _attention(self._memory.attend_step, scale, embedded)
        return model.output.log_probabilities(model.decoder(embedded, self._window, attend))

    def keep(self, hypotheses: Tensor, sentences: Tensor | None) -> None:
        self._past = {layer: past.index_select(0, hypotheses) for layer, past in self._past.items()}
        if sentences is not None:
            self._memory.keep(sentences)
            self._scale = self._scale[sentences.cpu().numpy()]

    def _window(self, layer: int, x: Tensor, width: int) -> Tensor:
        past = self._past[layer] if layer in self._past else x.new_zeros(len(x), (width - 1) * x.shape[1])
        window = torch.cat([past, x], dim=1)
        self._past[layer] = window[:, x.shape[1] :]
        return window


class _Windows:
    """Each packed row beside its neighbours, with zeros past the ends of its sentence."""

    def __init__(self, packed: Packed, causal: bool) -> None:
        self._causal, self._place = causal, filled(positions(packed.lengths))
        self._length = filled(np.repeat(packed.lengths, packed.lengths))
        self._masks: dict[int, Tensor] = {}

    def __call__(self, layer: int, x: Tensor, width: int) -> Tensor:
        if width == 1:
            return x
        before = width - 1 if self._causal else width // 2
        if width not in self._masks:
            places = self._place[:, None] + np.arange(width) - before
            inside = (places >= 0) & (places < self._length[:, None])
            self._masks[width] = to_device(inside, x.device).to(x.dtype)[..., None]
        padded = functional.pad(x, (0, 0, before, width - 1 - before))
        return (torch.stack([padded[n : n + len(x)] for n in range(width)], dim=1) * self._masks[width]).flatten(1)


def _attention(attend: Callable[[Tensor], Tensor], scale: np.ndarray, like: Tensor) -> Callable[[Tensor], Tensor]:
    """The paper's has no 1/√dim, which `attend` applies."""
    factor = to_device(scale, like.device).to(like.dtype)[:, None]
    return lambda queries: attend(queries * like.shape[1] ** 0.5) * factor
