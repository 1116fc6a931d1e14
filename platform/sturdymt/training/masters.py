"""fp32 master weights and gradient clipping, for training without ZeRO.

DeepSpeed's own look at each gradient from the host, which on a GPU waits for the device twice for every tensor.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


class Masters:
    """Gives `optimizer` fp32 stand-ins for its parameters, and keeps the two in step around each update."""

    def __init__(self, optimizer: torch.optim.Optimizer, dtype: torch.dtype, clip: float) -> None:
        self._of = {p: nn.Parameter(p.data) for group in optimizer.param_groups for p in group["params"]}
        self._working = [parameter for parameter in self._of if parameter.requires_grad]
        self._exact, self._clip = [self._of[parameter] for parameter in self._working], clip
        for group in optimizer.param_groups:
            group["params"] = [self._of[parameter] for parameter in group["params"] if parameter.requires_grad]
        for parameter in self._of:
            parameter.data = parameter.data.to(dtype)  # in fp32, it goes on sharing its master's memory
        self._gradients = [torch.empty_like(master) for master in self._exact] if dtype != torch.float32 else None

    def __getitem__(self, parameter: Tensor) -> Tensor:
        return self._of[parameter]

    @contextmanager
    def updating(self) -> Iterator[None]:
        """The optimiser's step goes inside."""
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in self._working]
        if self._gradients:
            torch._foreach_copy_(self._gradients, gradients)
        for master, gradient in zip(self._exact, self._gradients or gradients, strict=True):
            master.grad = gradient
        if self._clip:
            nn.utils.clip_grad_norm_(self._exact, self._clip)
        yield
        if self._gradients:
            with torch.no_grad():
                torch._foreach_copy_(self._working, list(self._exact))
