"""Several ranks as a Ray Train worker group, joined by Gloo on CPUs and by NCCL on GPUs."""

import os
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

import psutil
import ray
from ray import train
from ray.train.backend import Backend, BackendConfig
from ray.train.collective import broadcast_from_rank_zero
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from sturdymt.sweep.placement import Placement
from sturdymt_models.errors import UserError


def run_on_group(work: Callable[[int], None], name: str, placement: Placement) -> None:
    """Call `work(rank)` on every rank, within a process group. If one rank fails, all are stopped."""
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.2")
    if placement.nodes == 1:
        strategy = "STRICT_PACK"
    else:
        strategy = "STRICT_SPREAD" if placement.ranks == placement.nodes else "PACK" if placement.gpus else "SPREAD"
    resources = {"CPU": placement.threads} | ({"GPU": placement.gpus} if placement.gpus else {})

    def on_each_rank() -> None:
        with tempfile.TemporaryDirectory() as scratch:
            work(_join(placement, Path(scratch)))

    with tempfile.TemporaryDirectory() as scratch:
        trainer = DataParallelTrainer(
            on_each_rank,
            backend_config=_Config(),
            scaling_config=train.ScalingConfig(
                num_workers=placement.ranks,
                use_gpu=bool(placement.gpus),
                resources_per_worker=resources,
                placement_strategy=strategy,
            ),
            run_config=train.RunConfig(name=name, storage_path=scratch),
        )
        try:
            trainer.fit()
        except train.WorkerGroupError as group:
            errors = [getattr(error, "_base_exc", error) for error in group.worker_failures.values()]
            raise next((error for error in errors if isinstance(error, UserError)), errors[0]) from group


class _Backend(Backend):
    """Ray's torch backend would open a port on every interface, also on a laptop."""

    share_cuda_visible_devices = True


class _Config(BackendConfig):
    @property
    def backend_cls(self) -> type[Backend]:
        return _Backend


def _join(placement: Placement, scratch: Path) -> int:
    from ray.train.torch import get_device
    from torch import distributed

    rank, address = train.get_context().get_world_rank(), ray.util.get_node_ip_address()
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(placement.ranks), LOCAL_RANK=str(get_device().index or 0))
    # Left alone, Gloo listens where the host's name points, which is often 127.0.1.1.
    for interface, addresses in psutil.net_if_addrs().items():
        if any(entry.family in (socket.AF_INET, socket.AF_INET6) and entry.address == address for entry in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
            os.environ.setdefault("NCCL_SOCKET_IFNAME", interface)
    store: distributed.Store
    if placement.nodes == 1:
        store = distributed.FileStore(broadcast_from_rank_zero(str(scratch / "rendezvous")))
    elif rank == 0:
        store = server = distributed.TCPStore(address, 0, is_master=True, wait_for_workers=False)
        broadcast_from_rank_zero((address, server.port))
    else:
        store = distributed.TCPStore(*broadcast_from_rank_zero(None))
    distributed.init_process_group(
        "nccl" if placement.gpus else "gloo", store=store, rank=rank, world_size=placement.ranks
    )
    return rank
