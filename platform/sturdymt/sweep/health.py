"""The checks of `sturdy doctor`. Each returns what it found, or raises what is wrong."""

import os
import platform
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib.metadata import requires, version
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

from sturdymt.config.schema import Cluster
from sturdymt.environment import SUBMITTED, available_cores, ray_job
from sturdymt.redaction import cause
from sturdymt.storage import VARIABLE, Storage
from sturdymt.sweep.placement import Placement
from sturdymt.tracking.store import connected, tracking_server
from sturdymt_models.errors import UserError

LEAST_FREE_BYTES = 2e9
GROUP_SECONDS = 120
_SHOWN = ("sturdymt", "torch", "deepspeed", "ray", "mlflow", "dvc", "ctranslate2")


class Finding(NamedTuple):
    ok: bool
    subject: str
    text: str


def check_machine(folder: Path, storage: Callable[[], Storage | None], job: str | None) -> list[Finding]:
    checks: dict[str, Callable[[], str]] = {
        "versions": _versions,
        "devices": _devices,
        "disk": partial(_disk, folder),
        "storage": lambda: _storage(storage(), job),
    }
    return [_attempt(subject, check) for subject, check in checks.items()]


def check_tracking() -> Finding:
    def check() -> str:
        if not (server := tracking_server()):
            return "no server is set; only a cluster needs one"
        with connected(server) as client:
            client.search_experiments(max_results=1)
        return f"{server} answers"

    return _attempt("tracking", check)


def check_cluster() -> Iterator[Finding]:
    """From a job's driver: every node, and an all-reduce between those that can train."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    nodes = [node for node in ray.nodes() if node["Alive"]]
    storage, job = Storage.configured(), ray_job()
    if storage and job and SUBMITTED + VARIABLE not in os.environ:  # then no submitter has marked it
        with suppress(UserError):  # each node reports this itself
            storage.check()
            storage.mark(job)
    on_node = ray.remote(lambda: check_machine(Path(tempfile.gettempdir()), lambda: storage or Storage.required(), job))
    # The driver's variables hide the GPUs from any task that reserves none.
    shown = {"env_vars": {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}}
    pending = [
        on_node.options(
            num_cpus=0, runtime_env=shown, scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], False)
        ).remote()
        for node in nodes
    ]
    versions = set()
    for node, findings in zip(nodes, ray.get(pending), strict=True):
        versions.add(findings[0].text)
        yield from (f._replace(subject=f"{node['NodeManagerAddress']} {f.subject}") for f in findings)
    if len(versions) > 1:
        yield Finding(False, "versions", "The nodes differ. Install the same constraints.txt on each.")
    with_gpus = sum(bool(node["Resources"].get("GPU")) for node in nodes)
    count = with_gpus or sum(bool(node["Resources"].get("CPU")) for node in nodes)
    yield _attempt("all-reduce", partial(_all_reduce, Placement(count, count, 1, bool(with_gpus), 1)))


def _attempt(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(True, subject, check())
    except Exception as error:
        return Finding(False, subject, cause(error))


def _versions() -> str:
    for needed in map(Requirement, requires("sturdymt") or ()):
        if not needed.marker and not needed.specifier.contains(found := version(needed.name), prereleases=True):
            raise UserError(f"{needed.name} {found} is installed, and {needed} is needed.")
    return ", ".join([f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _SHOWN)])


def _devices() -> str:
    import torch

    from sturdymt.training.engine import join_ranks  # noqa: F401 - DeepSpeed can fail on import
    from sturdymt.training.hardware import Hardware

    found, gpus = Hardware.choose(Cluster()).description, torch.cuda.device_count()
    if not gpus and shutil.which("nvidia-smi") and list(Path("/dev").glob("nvidia[0-9]*")):
        raise UserError(f"This machine has a GPU that torch {torch.__version__} cannot use. Install a CUDA build.")
    devices = f"{gpus} × {found['device']}" if gpus else "no GPU"
    precision = "bf16 is native" if found["precision"] == "bf16" else "no native bf16, so training is in fp32"
    return f"{available_cores()} cores, {devices}; {precision}"


def _disk(folder: Path) -> str:
    free = {place: shutil.disk_usage(place).free for place in (folder, Path(tempfile.gettempdir()))}
    text = ", ".join(f"{size / 1e9:.1f} GB free in {place}" for place, size in free.items())
    if min(free.values()) < LEAST_FREE_BYTES:
        raise UserError(f"{text}. Keep at least {LEAST_FREE_BYTES / 1e9:g} GB free.")
    return text


def _storage(storage: Storage | None, job: str | None) -> str:
    if not storage:
        return f"{VARIABLE} is not set; only a cluster needs it"
    storage.check(job)
    return f"{storage.url} can be written and read"


def _all_reduce(placement: Placement) -> str:
    import ray

    from sturdymt.sweep.worker_group import run_on_group

    def on_rank(rank: int) -> None:
        import torch

        from sturdymt.training.hardware import Hardware

        device = Hardware.choose(Cluster()).device if placement.gpus else "cpu"
        values = torch.full((1 << 20,), rank + 1.0, device=device)
        torch.distributed.all_reduce(values)
        if not (values == placement.ranks * (placement.ranks + 1) / 2).all():
            raise UserError("The sum is wrong.")

    task = ray.remote(lambda: run_on_group(on_rank, "doctor", placement)).options(num_cpus=0).remote()
    if not ray.wait([task], timeout=GROUP_SECONDS)[0]:
        raise UserError(f"No result in {GROUP_SECONDS} s. The nodes are busy, or cannot reach each other's ports.")
    try:
        ray.get(task)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    return f"{placement.nodes} node(s) agree over {'NCCL' if placement.gpus else 'Gloo'}"
