"""Scaled dot-product attention, over packed rows in training and over a key-value cache in search."""

import torch
from torch import Tensor
from torch.nn import functional

from sturdymt_models.architectures.packing import Packed


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> Tensor:
    """All are [sentences, heads, length, dim / heads]; `bias` is added to the scores."""
    bias = None if bias is None else bias.to(queries.dtype)
    if queries.is_cuda:
        return functional.scaled_dot_product_attention(queries, keys, values, bias)
    # On a CPU the fused kernel is slower than this for sentences.
    scores, scale = queries @ keys.mT, queries.shape[-1] ** -0.5
    scores = scores * scale if bias is None else torch.add(bias, scores, alpha=scale)
    return scores.softmax(-1) @ values


def attend_within(packed: Packed, bias: Tensor, projected: Tensor) -> Tensor:
    """Self-attention. `projected` is [rows, 3 × dim]: queries, keys and values."""
    queries, keys, values = packed.spread(projected, 3)
    return packed.collect(attend(queries, keys, values, bias))


class Memory:
    """What one decoder layer reads of the source."""

    def __init__(self, source: Packed, projected: Tensor) -> None:
        self.keys, self.values = source.spread(projected, 2)
        self.bias = source.padding_bias

    def attend(self, target: Packed, queries: Tensor) -> Tensor:
        return target.collect(attend(target.spread(queries, 1).squeeze(0), self.keys, self.values, self.bias))

    def attend_step(self, queries: Tensor) -> Tensor:
        """`queries` is [sentences × beam, dim]. A sentence's hypotheses share its keys, as its positions would."""
        sentences, heads, _, head_dim = self.keys.shape
        grid = queries.view(sentences, -1, heads, head_dim).transpose(1, 2)
        return attend(grid, self.keys, self.values, self.bias).transpose(1, 2).reshape(queries.shape)

    def keep(self, sentences: Tensor) -> None:
        self.keys, self.values, self.bias = self.keys[sentences], self.values[sentences], self.bias[sentences]


class History:
    """One decoder layer's keys and values for the tokens decoded so far."""

    def __init__(self, heads: int) -> None:
        self._heads = heads
        self._past: Tensor | None = None  # [hypotheses, 2, heads, length, dim / heads]

    def attend_step(self, projected: Tensor) -> Tensor:
        new = projected.view(len(projected), 3, self._heads, 1, -1)
        self._past = new[:, 1:] if self._past is None else torch.cat([self._past, new[:, 1:]], dim=3)
        return attend(new[:, 0], self._past[:, 0], self._past[:, 1], None).flatten(1)

    def keep(self, hypotheses: Tensor) -> None:
        assert self._past is not None
        self._past = self._past[hypotheses]
