"""What objectives and searches ask of an encoder-decoder."""

from typing import Any, Protocol, Self

from torch import Tensor, nn

from sturdymt_models.architectures.config import ModelConfig
from sturdymt_models.architectures.output import Output
from sturdymt_models.architectures.packing import Packed
from sturdymt_models.ragged import Ragged
from sturdymt_models.search.beam import Decoding


class FedDecoding(Decoding, Protocol):
    def step(self, tokens: Tensor, fed: Tensor | None = None) -> Tensor: ...


class Network(nn.Module):
    """`fed` is added to the decoder's input, row by row."""

    config: ModelConfig
    embedding: nn.Embedding
    output: Output
    encoded_dim: int

    def pack(self, sentences: Ragged, mute_last: bool = False) -> Packed:
        return Packed(sentences, self.config.heads, self.embedding.weight.device, mute_last)

    def encode(self, sources: Ragged, rep: Tensor | None = None) -> tuple[Packed, Tensor]:
        """The packed sources, each closed by EOS, and their states as [rows, encoded_dim]. `rep` is CD's."""
        raise NotImplementedError

    def rep_input(self) -> Tensor:
        raise NotImplementedError

    def encoder_alone(self) -> Self:
        """A copy that can only encode."""
        raise NotImplementedError

    def read(self, source: Packed, encoded: Tensor) -> Any:
        """What the decoder needs of them."""
        raise NotImplementedError

    def decode(self, stack: Any, inputs: Ragged, fed: Tensor | None = None) -> Tensor:
        """The states, as [rows, dim], that predict the token after each of `inputs`."""
        raise NotImplementedError

    def decoding(self, stack: Any) -> FedDecoding:
        """The same, one token at a time. A sentence's hypotheses are adjacent rows."""
        raise NotImplementedError

    def start(self, sources: Ragged) -> FedDecoding:
        return self.decoding(self.read(*self.encode(sources)))
