"""Scaled dot-product attention, over packed rows in training and over a key-value cache in search."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from sturdymt_models.architectures.packing import Packed

SHORT = 48  # keys. Over fewer, a CPU's softmax is faster across rows than along them.


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> Tensor:
    """All are [sentences, heads, length, dim / heads]; `bias` is added to the scores."""
    bias = None if bias is None else bias.to(queries.dtype)
    if not queries.is_cpu:
        return functional.scaled_dot_product_attention(queries, keys, values, bias)
    # On a CPU the fused kernel is slower than this for sentences.
    scores, scale = queries @ keys.mT, queries.shape[-1] ** -0.5
    scores = scores * scale if bias is None else torch.add(bias, scores, alpha=scale)
    if scores.shape[-1] >= SHORT:
        return scores.softmax(-1) @ values
    return scores.movedim(-1, 0).softmax(0).movedim(0, -1).contiguous() @ values


def has_flash(rows: Tensor, head_dim: int) -> bool:
    """Whether FlashAttention can take these packed rows as they are. A GPU with bf16 is new enough for it."""
    return rows.is_cuda and rows.dtype == torch.bfloat16 and head_dim % 8 == 0 and head_dim <= 128


def attend_packed(asking: Packed, asked: Packed, queries: Tensor, keys_values: Tensor, causal: bool) -> Tensor:
    """Variable-length attention, with no padding at all: [rows, dim] and [rows, 2 × dim] to [rows, dim]."""
    from torch.nn.attention import varlen

    queries = queries.unflatten(1, (asking.heads, -1))
    keys, values = asked.audible(keys_values).unflatten(1, (2, asked.heads, -1)).unbind(1)
    lengths = asking.bounds, asked.audible_bounds, asking.longest, asked.longest
    mixed = varlen.varlen_attn(queries, keys, values, *lengths, window_size=(-1, 0 if causal else -1))
    assert isinstance(mixed, Tensor)
    return mixed.flatten(1)


def attend_within(packed: Packed, causal: bool, projected: Tensor) -> Tensor:
    """Self-attention. `projected` is [rows, 3 × dim]: queries, keys and values."""
    dim = projected.shape[1] // 3
    if has_flash(projected, dim // packed.heads):
        queries, keys_values = projected.split([dim, 2 * dim], 1)
        return attend_packed(packed, packed, queries, keys_values, causal)
    queries, keys, values = packed.spread(projected, 3)
    return packed.collect(attend(queries, keys, values, packed.causal_bias if causal else packed.padding_bias))


class Memory:
    """What one decoder layer reads of the source."""

    def __init__(self, source: Packed, projected: Tensor) -> None:
        self._source, self._projected = source, projected

    @cached_property
    def _grid(self) -> tuple[Tensor, Tensor, Tensor]:
        keys, values = self._source.spread(self._projected, 2)
        return keys, values, self._source.padding_bias

    def attend(self, target: Packed, queries: Tensor) -> Tensor:
        if has_flash(queries, queries.shape[1] // target.heads):
            return attend_packed(target, self._source, queries, self._projected, causal=False)
        return target.collect(attend(target.spread(queries, 1).squeeze(0), *self._grid))

    def attend_step(self, queries: Tensor) -> Tensor:
        """`queries` is [sentences × beam, dim]. A sentence's hypotheses share its keys, as its positions would."""
        sentences, heads, _, head_dim = self._grid[0].shape
        grid = queries.view(sentences, -1, heads, head_dim).transpose(1, 2)
        return attend(grid, *self._grid).transpose(1, 2).reshape(queries.shape)

    def keep(self, sentences: Tensor) -> None:
        keys, values, bias = (part.index_select(0, sentences) for part in self._grid)
        self._grid = keys, values, bias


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
        self._past = self._past.index_select(0, hypotheses)
