"""A Hugging Face encoder-decoder behind the interface of our networks."""

from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sturdymt_models.architectures.config import ModelConfig
from sturdymt_models.architectures.network import Network
from sturdymt_models.architectures.output import Output
from sturdymt_models.architectures.packing import Packed, filled
from sturdymt_models.devices import to_device
from sturdymt_models.errors import UserError
from sturdymt_models.ragged import Ragged, join, positions
from sturdymt_models.segmentation.pretrained import FAMILIES, OFFSET, Tokenizer, transformers
from sturdymt_models.segmentation.symbols import BOS, END, EOS, UNK

_BIAS_COLUMNS = 32  # which keeps the matrices' rows aligned


def load_pretrained(folder: Path, trusted: bool = False, dropout: float | None = None) -> Any:
    """In fp32, and from safetensors alone."""
    safe = {"local_files_only": True, "trust_remote_code": trusted}
    config = transformers().AutoConfig.from_pretrained(folder, **safe)
    for name in config.to_dict() if dropout is not None else ():
        if "dropout" in name or "layerdrop" in name:  # a layer that one rank skips would stall the others
            setattr(config, name, dropout if name in ("dropout", "dropout_rate") else 0.0)
    attention = None if torch.cuda.is_available() else "eager"  # fused attention halves a CPU's speed in bf16
    return transformers().AutoModelForSeq2SeqLM.from_pretrained(
        folder, config=config, use_safetensors=True, dtype=torch.float32, attn_implementation=attention, **safe
    )


class Pretrained(Network):
    """It adds the frame to each sentence, and turns our reserved ids into the model's own."""

    def __init__(self, config: ModelConfig, folder: Path) -> None:
        super().__init__()
        self.config, self.hf, tokenizer = (
            config,
            load_pretrained(folder, dropout=config.dropout),
            Tokenizer.load(folder),
        )
        own = self.hf.config
        if own.model_type not in FAMILIES:
            raise UserError(f"A {own.model_type} model cannot be trained here, only {', '.join(FAMILIES)}.")
        self._before, self._after, self._opening = map(tokenizer.ids, tokenizer.frame[:3])
        self.encoded_dim = own.d_model
        self._ids = np.arange(-OFFSET, own.vocab_size)
        self._ids[[UNK, BOS, EOS, END]] = own.pad_token_id, own.decoder_start_token_id, *[own.eos_token_id] * 2
        self.output = _Output(self.hf, self._ids)
        # Marian's decoder must go on starting from a row of zeros, so the embeddings never train.
        frozen = [
            self.hf.get_input_embeddings(),
            self.hf.lm_head,
            *[self.hf.get_decoder()] * (config.trains == "encoder"),
        ]
        for stack in (self.hf.get_encoder(), self.hf.get_decoder()):
            frozen += (stack.embed_tokens, getattr(stack, "embed_positions", nn.Identity()))
        for module in frozen:
            module.requires_grad_(False)

    @property
    def embedding(self) -> nn.Embedding:  # type: ignore[override]
        return self.hf.get_input_embeddings()

    def pack(self, sentences: Ragged, mute_last: bool = False) -> Packed:
        own = Ragged(self._ids[sentences.values], sentences.lengths)
        return Packed(own, 1, self.embedding.weight.device, mute_last)

    def rep_input(self) -> Tensor:
        return self.embedding.weight.new_zeros(self.encoded_dim)

    def encoder_alone(self) -> Self:
        copy = deepcopy(self)
        copy.hf.get_decoder().layers = copy.hf.get_decoder().block = None
        return copy

    def encode(self, sources: Ragged, rep: Tensor | None = None) -> tuple[Packed, Tensor]:
        """REP is one more EOS, which nothing attends to."""
        for buffer in (each for each in self.hf.buffers() if each.is_floating_point()):
            buffer.data = buffer.data.to(self.embedding.weight.dtype)
        source = self.pack(join(*self._before, sources, *self._after, *[EOS] * (rep is not None)), rep is not None)
        states = self.hf.get_encoder()(input_ids=self._grid(source), attention_mask=_audible(source))[0]
        return source, source.collect(states)

    def read(self, source: Packed, encoded: Tensor) -> dict[str, Tensor]:
        return {"encoder_hidden_states": source.spread(encoded, 1)[0, :, 0], "encoder_attention_mask": _audible(source)}

    def decode(self, stack: dict[str, Tensor], inputs: Ragged, fed: Tensor | None = None) -> Tensor:
        places = positions(inputs.lengths)
        target = self.pack(join(BOS, *self._opening, Ragged(inputs.values[places > 0], inputs.lengths - 1)))
        states = self.hf.get_decoder()(input_ids=self._grid(target), use_cache=False, **stack)[0]
        cells = np.repeat(np.arange(len(inputs)), inputs.lengths) * target.width + places + len(self._opening)
        return states.flatten(0, 1).index_select(0, to_device(filled(cells), states.device))

    def _grid(self, packed: Packed) -> Tensor:
        """M2M100 counts positions over the ids that are not padding."""
        ids = packed.spread(packed.ids[:, None], 1).view(packed.size, packed.width)
        padding = to_device(np.arange(packed.width) >= packed.lengths[:, None], ids.device)
        return ids.masked_fill(padding, self.hf.config.pad_token_id)


def _audible(source: Packed) -> Tensor:
    return source.padding_bias[:, 0, 0] == 0


class _Output(Output):
    def __init__(self, hf: Any, ids: np.ndarray) -> None:
        super().__init__(hf.lm_head.weight)
        self._scale = hf.config.d_model**-0.5 if getattr(hf.config, "scale_decoder_outputs", False) else 1.0
        bias = getattr(hf, "final_logits_bias", torch.zeros(1))
        self.bias: Tensor | None
        self.ids: Tensor
        self.register_buffer("bias", functional.pad(bias.T, (0, _BIAS_COLUMNS - 1)) if bias.any() else None)
        self.register_buffer("ids", torch.from_numpy(ids))

    def forward(self, states: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        return super().forward(states, self.ids[labels], smoothing)

    def factors(self, states: Tensor) -> tuple[Tensor, Tensor]:
        if self.bias is None:
            return states * self._scale, self.weight
        return functional.pad(states, (0, _BIAS_COLUMNS), value=1), torch.cat([self.weight, self.bias.to(states)], 1)
