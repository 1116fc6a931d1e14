"""The device, the number format and the process settings that training is fastest with."""

import ctypes
import os
import platform
from dataclasses import dataclass
from typing import Self

import torch

from sturdymt.config.schema import Cluster
from sturdymt_models.errors import UserError


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    @classmethod
    def choose(cls, cluster: Cluster) -> Self:
        if torch.cuda.is_available():
            device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            torch.cuda.set_device(device)
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        elif cluster.gpus:
            raise UserError(f"cluster.gpus={cluster.gpus:g}, and torch finds no GPU here. Run `sturdy doctor`.")
        else:
            device = torch.device("cpu")
            # Elsewhere torch emulates bf16, tens of times slower than fp32.
            native = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu._is_avx512_bf16_supported()
        if cluster.precision == "bf16" and not native:
            raise UserError(f"This machine's {device.type} has no native bf16. Set cluster.precision=auto.")
        return cls(device, torch.bfloat16 if native and cluster.precision != "fp32" else torch.float32)

    @property
    def description(self) -> dict[str, str]:
        name = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else "cpu"
        return {"device": name, "precision": "bf16" if self.dtype == torch.bfloat16 else "fp32"}


def tune_process(threads: int) -> None:
    torch.set_num_threads(threads)
    if platform.libc_ver()[0] == "glibc":
        # By default glibc hands each large tensor back to the kernel, and the next step faults its pages in again.
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        libc = ctypes.CDLL(None)
        for option, size in ((mmap_threshold, 1 << 30), (trim_threshold, (1 << 31) - 1), (top_pad, 1 << 26)):
            libc.mallopt(option, size)
