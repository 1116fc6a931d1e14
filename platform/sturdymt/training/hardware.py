"""The device, the number format and the process settings that training is fastest with."""

import gc
import os
from dataclasses import dataclass, replace
from typing import Self

import torch

from sturdymt.config.schema import Cluster
from sturdymt.environment import keep_freed_memory
from sturdymt_models.devices import has_bf16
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
            torch.cuda.set_per_process_memory_fraction(min(cluster.gpus or 1.0, 1.0), device)
            torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each shape, and ours change every step
        elif cluster.gpus:
            raise UserError(f"cluster.gpus={cluster.gpus:g}, and torch finds no GPU here. Run `sturdy doctor`.")
        else:
            device = torch.device("cpu")
        native = has_bf16(device)
        if cluster.precision == "bf16" and not native:
            raise UserError(f"This machine's {device.type} has no native bf16. Set cluster.precision=auto.")
        return cls(device, torch.bfloat16 if native and cluster.precision != "fp32" else torch.float32)

    def agreed(self) -> "Hardware":
        """Ranks on different kinds of node use bf16 only if all of them can."""
        able = torch.tensor(int(self.dtype == torch.bfloat16), device=self.device)
        torch.distributed.all_reduce(able, torch.distributed.ReduceOp.MIN)
        return self if able else replace(self, dtype=torch.float32)

    @property
    def description(self) -> dict[str, str]:
        name = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else "cpu"
        return {"device": name, "precision": "bf16" if self.dtype == torch.bfloat16 else "fp32"}


def tune_process(threads: int) -> None:
    torch.set_num_threads(threads)
    keep_freed_memory()


def release_gpu() -> None:
    if torch.cuda.is_initialized():
        gc.collect()
        torch.cuda.empty_cache()
