"""What a device can do, and the way onto it."""

import numpy as np
import torch
from torch import Tensor


def has_bf16(device: torch.device) -> bool:
    """Whether it computes in bf16 natively. Elsewhere torch emulates it, tens of times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu._is_avx512_bf16_supported()


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """A copy to a GPU can make the host wait for the GPU's queue, unless it starts from pinned memory."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
