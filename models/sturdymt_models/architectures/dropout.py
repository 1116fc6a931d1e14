"""Dropout that follows torch's seed, with cheap masks on a CPU."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return x
        if x.is_cuda:
            return functional.dropout(x, self.rate)
        # torch spends a whole Mersenne Twister draw on each element; 16 bits of SFC64 are enough.
        bits = np.random.SFC64(int(torch.randint(1 << 62, ()))).random_raw(x.numel() // 4 + 1)
        kept = bits.view(np.uint16)[: x.numel()] >= int(self.rate * (1 << 16))
        mask = torch.from_numpy(kept.view(np.uint8)).view(x.shape).to(x.dtype)
        return x * mask.div_(1 - self.rate)
