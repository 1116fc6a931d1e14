"""The DeepSpeed engine, and its state in a form that does not depend on the ranks or the ZeRO stage."""

import os
import socket
from contextlib import nullcontext
from typing import Any

import deepspeed
import torch
from deepspeed import utils as sharded
from torch import Tensor, distributed, nn

from sturdymt.config.schema import Config
from sturdymt.training.hardware import Hardware
from sturdymt.training.masters import Masters
from sturdymt.training.optimizers import make_optimizer

# Otherwise the first start compiles a shared-memory all-reduce, which takes half a minute and needs a compiler.
deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False

WEIGHTS = "weights"
State = dict[str, dict[str, Tensor]]  # WEIGHTS or an optimiser's moment, then the parameter's name; all fp32


def join_ranks(hardware: Hardware) -> None:
    """Use the process group that a launcher made, or make one of a single rank that listens only on loopback."""
    if not distributed.is_initialized():
        loopback = socket.if_indextoname(1)
        os.environ.update(RANK="0", WORLD_SIZE="1", LOCAL_RANK="0")
        os.environ.update(GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)
        backend = "nccl" if hardware.device.type == "cuda" else "gloo"
        store = distributed.HashStore()
        distributed.init_process_group(backend, store=store, rank=0, world_size=1)


class Engine:
    """Every rank must make the same calls in the same order."""

    def __init__(self, objective: nn.Module, config: Config, hardware: Hardware) -> None:
        self.rank, self.ranks = distributed.get_rank(), distributed.get_world_size()
        self.hardware, self.device, self.accumulation = hardware, hardware.device, config.cluster.accumulation
        self._zero = config.cluster.zero
        # A pretrained model's folder has its frozen weights, so they need no place in a checkpoint.
        kept = objective.named_parameters()
        self._parameters = {name: p for name, p in kept if p.requires_grad or not config.model.pretrained}
        exact = {name: parameter.detach().clone() for name, parameter in self._parameters.items() if self._zero}
        objective.to(hardware.device)
        self._optimizer = make_optimizer(objective, config.train, hardware.dtype)
        for group in self._optimizer.param_groups if self._zero else ():  # ZeRO fails on one that is all frozen
            group["params"] = [parameter for parameter in group["params"] if parameter.requires_grad]
        self._engine = deepspeed.initialize(
            model=objective, optimizer=self._optimizer, config=_settings(config, hardware), dist_init_required=False
        )[0]
        self._engine.train()
        if self.ranks == 1 and not self._zero:
            self._engine.enable_backward_allreduce = False  # it would copy every gradient to average it with nothing
        if self._zero:
            self.load({WEIGHTS: exact})  # DeepSpeed makes its masters from weights that it has already rounded
        else:
            self._masters = Masters(self._optimizer, hardware.dtype, config.train.clip)

    def set_rate(self, rate: float) -> None:
        for group in self._optimizer.param_groups:
            group["lr"] = rate

    def forward(self, batch: object) -> dict[str, Tensor]:
        return self._engine(batch)

    def update(self, loss: Tensor) -> None:
        """`loss` is this part's share of the global loss. The last part of a step changes the weights."""
        self._engine.backward(loss * (self.ranks * self.accumulation))  # DeepSpeed averages over both
        ours = not self._zero and self._engine.is_gradient_accumulation_boundary()
        with self._masters.updating() if ours else nullcontext():
            self._engine.step()
        if self._engine.global_steps == 1 and hasattr(self._engine.optimizer, "_relink_hp_params_optimizer_state"):
            # ZeRO 1 and 2 link parameters to their moments when only the first group has any.
            self._engine.optimizer._relink_hp_params_optimizer_state()

    def total(self, values: Tensor) -> Tensor:
        """The sum over all ranks."""
        if self.ranks > 1:
            distributed.all_reduce(values)
        return values

    def from_rank_zero(self, state: State | None) -> State:
        """One tensor at a time, since NCCL sends through the GPU's memory."""
        shapes = [{key: {name: t.shape for name, t in part.items()} for key, part in (state or {}).items()}]
        distributed.broadcast_object_list(shapes)
        received: State = {}
        for key, part in shapes[0].items():
            for name, shape in part.items():
                tensor = state[key][name].to(self.device) if state else torch.empty(shape, device=self.device)
                distributed.broadcast(tensor, 0)
                received.setdefault(key, {})[name] = tensor.cpu()
        return received

    def state(self) -> State:
        """All ranks gather it. Only rank 0, which saves it, keeps the moments."""
        moments = sorted({key for state in self._optimizer.state.values() for key in state} - {"step"})
        return {
            key: {
                name: value.detach().to("cpu", copy=True)
                for name, parameter in self._parameters.items()
                if (value := self._get(parameter, key)) is not None and (key == WEIGHTS or self.rank == 0)
            }
            for key in (WEIGHTS, *moments)
        }

    @torch.no_grad()
    def load(self, state: State, step: int = 0) -> None:
        """Moments can be loaded only after a step has made room for them."""
        for key, tensors in state.items():
            for name, value in tensors.items():
                parameter, value = self._parameters[name], value.to(self.device)
                if not self._zero:
                    self._get(parameter, key).copy_(value)
                elif self._zero == 3:
                    self._set_shard(parameter, key, value)
                elif key == WEIGHTS:
                    sharded.safe_set_full_fp32_param(parameter, value)
                else:
                    sharded.safe_set_full_optimizer_state(parameter, value, key)
        for moments in self._optimizer.state.values():
            if "step" in moments:
                moments["step"].fill_(step)

    def close(self) -> None:
        self._engine.destroy()

    def _set_shard(self, parameter: Tensor, key: str, value: Tensor) -> None:
        """DeepSpeed's setters for a whole tensor fail unless the ranks divide its size."""
        shard = nn.functional.pad(value.flatten(), (0, -value.numel() % self.ranks)).view(self.ranks, -1)[self.rank]
        if key == WEIGHTS:
            sharded.safe_set_local_fp32_param(parameter, shard)
        else:
            sharded.safe_set_local_optimizer_state(parameter, shard, key)

    def _get(self, parameter: Tensor, key: str) -> Any:
        if not self._zero:
            master = self._masters[parameter]
            return master if key == WEIGHTS else self._optimizer.state[master].get(key)
        if key == WEIGHTS:
            return sharded.safe_get_full_fp32_param(parameter)
        return sharded.safe_get_full_optimizer_state(parameter, key)


def _settings(config: Config, hardware: Hardware) -> dict[str, Any]:
    cluster, bucket = config.cluster, 25_000_000  # elements; the default sets aside 2 GB whatever the model's size
    zero: dict[str, Any] = {"stage": cluster.zero, "reduce_bucket_size": bucket, "allgather_bucket_size": bucket}
    in_bf16 = hardware.dtype == torch.bfloat16
    if cluster.offload:
        place = {"device": "cpu", "pin_memory": hardware.device.type == "cuda"}
        zero |= {"offload_optimizer": place} | ({"offload_param": place} if cluster.zero == 3 else {})
    return {
        "train_micro_batch_size_per_gpu": 1,  # required, and unused: batches are counted in tokens
        "gradient_accumulation_steps": cluster.accumulation,
        # Without ZeRO, these two are left to `Masters`.
        "gradient_clipping": config.train.clip if cluster.zero else 0,
        "bf16": {"enabled": in_bf16 and cluster.zero > 0},
        "communication_data_type": "bf16" if in_bf16 else "fp32",
        "zero_optimization": zero,
        "zero_force_ds_cpu_optimizer": False,  # DeepSpeed's own would have to be compiled
        "timers": {"throughput": {"enabled": False}},
    }
