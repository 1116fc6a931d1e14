"""Dropout that follows torch's seed. On a CPU, where a fresh mask costs as much as a small layer, masks are reused."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

STARTS = 1 << 20  # a mask is a stretch of one long random sequence, from one of this many places


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor, onto: Tensor | None = None) -> Tensor:
        """`onto` is added to the result."""
        if self.training and self.rate and x.is_cpu:
            start = int(torch.randint(STARTS, ()))
            masks = _masks(STARTS + (1 << x.numel().bit_length()), self.rate, x.dtype)
            mask = masks[start : start + x.numel()].view(x.shape)
            return x * mask if onto is None else _AddMasked.apply(onto, x, mask)
        x = functional.dropout(x, self.rate, self.training)
        return x if onto is None else onto + x


@cache
def _masks(length: int, rate: float, dtype: torch.dtype) -> Tensor:
    """Each is 0 or 1 / (1 − rate). A longer sequence starts with the shorter ones."""
    kept = np.random.default_rng(0).random(length, np.float32) >= rate
    return torch.from_numpy(kept).to(dtype).div_(1 - rate)


class _AddMasked(torch.autograd.Function):
    """One pass each way. Autograd's own gradient of `addcmul` takes two."""

    @staticmethod
    def forward(ctx: Any, onto: Tensor, x: Tensor, mask: Tensor) -> Tensor:
        ctx.mask = mask
        return torch.addcmul(onto, x, mask)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        return gradients[0], gradients[0] * ctx.mask, None
