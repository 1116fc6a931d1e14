"""The shape of a network. Importing this does not import torch."""

import re
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

_SHAPE = ("encoder_layers", "decoder_layers", "dim", "heads", "feed_forward")
_LAYERS = re.compile(r"([1-9]\d?)x([1-9]\d{0,4}):([1-9]\d?)")


class ModelConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    architecture: Literal["transformer", "convt", "convs2s", "hf"] = Field(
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

    convolutions: str | None = Field(
        None,
        description="ConvS2S's layers on each side, as COUNTxCHANNELS:WIDTH joined by +. `dim` is its embeddings'.",
    )

    pretrained: str | None = Field(None, description="The NAME of model=hf:NAME: a folder, or a model on the Hub.")
    codes: str | None = Field(
        None,
        pattern=r"^[^:]+:[^:]+$",
        description="Its own language codes, as eng_Latn:deu_Latn. Unset, they are found.",
    )
    prefix: str | None = Field(None, description="The text that opens its input. Unset, a T5 model's own for the task.")
    trains: Literal["layers", "encoder"] | None = Field(
        None, description="What of it is fine-tuned. Unset, all its layers. Its embeddings never change."
    )

    @property
    def ignored(self) -> set[str]:
        return {*_SHAPE, "activation", "norm"} if self.pretrained else set()

    @property
    def convolution_layers(self) -> list[tuple[int, int]]:
        return _layers(self.convolutions)

    @model_validator(mode="before")
    @classmethod
    def _convolutions_give_the_shape(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        if values.get("architecture") == "hf":
            if not values.get("pretrained"):
                raise ValueError("name the model, as in model=hf:google-t5/t5-small")
            return values | dict.fromkeys(_SHAPE, 2) | {"convolutions": None}  # its shape is its own affair
        values = values | dict.fromkeys(("pretrained", "codes", "prefix", "trains"))
        if values.get("architecture") != "convs2s":
            return values | {"convolutions": None}
        layers = _layers(values.get("convolutions"))
        counts = {"encoder_layers": len(layers), "decoder_layers": len(layers)}
        return values | counts | {"heads": 1, "feed_forward": max(layers)[0]}

    @model_validator(mode="after")
    def _heads_divide_dim(self) -> Self:
        if self.dim % self.heads:
            raise ValueError(f"model.heads={self.heads} must divide model.dim={self.dim}")
        return self


def _layers(convolutions: object) -> list[tuple[int, int]]:
    """Each one's channels and width."""
    groups = [_LAYERS.fullmatch(group.strip()) for group in str(convolutions).split("+")]
    if not all(groups):
        raise ValueError("ConvS2S needs layers such as model.convolutions=9x512:3+2x1024:1, or a preset: model=convs2s")
    return [(int(group[2]), int(group[3])) for group in groups if group for _ in range(int(group[1]))]
