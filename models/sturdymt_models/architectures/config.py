"""The shape of a Transformer. Importing this does not import torch."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class TransformerConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    architecture: Literal["transformer", "convt"] = Field(
        "transformer", description="The kind of network. ConvT always reads characters."
    )
    encoder_layers: int = Field(ge=1, description="Layers in the encoder.")
    decoder_layers: int = Field(ge=1, description="Layers in the decoder.")
    dim: int = Field(ge=2, multiple_of=2, description="Width of the embeddings and of each layer.")
    heads: int = Field(ge=1, description="Attention heads. They must divide `dim`.")
    feed_forward: int = Field(ge=1, description="Inner width of the feed-forward sublayers.")
    activation: Literal["relu", "gelu"] = Field("relu", description="Activation of the feed-forward sublayers.")
    norm: Literal["pre", "post"] = Field("pre", description="Layer normalisation before or after each sublayer.")
    dropout: float = Field(0.1, ge=0, lt=1, description="Dropout on the embeddings and on each sublayer's output.")

    @model_validator(mode="after")
    def _heads_divide_dim(self) -> Self:
        if self.dim % self.heads:
            raise ValueError(f"model.heads={self.heads} must divide model.dim={self.dim}")
        return self
