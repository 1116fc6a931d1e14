"""How a model's ranks fit on the machines at hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sturdymt.config.schema import Cluster
from sturdymt_models.errors import UserError

MOST_THREADS = 4


class Machine(NamedTuple):
    cores: int
    gpus: int
    copies: int = 1


@dataclass(frozen=True)
class Placement:
    nodes: int
    ranks: int  # over all nodes
    threads: int  # of each rank
    gpus: float  # of each rank
    at_once: int  # models


def place(cluster: Cluster, machines: Sequence[Machine]) -> Placement:
    """The threads do not depend on what else a sweep holds, since the order of floating-point sums depends on them."""
    ranks = cluster.ranks_per_node
    gpus = cluster.gpus if cluster.gpus is not None else ranks * any(machine.gpus for machine in machines)
    fitting = [m for m in machines if m.copies and m.gpus >= gpus and m.cores >= ranks * (cluster.cpus or 1)]
    if sum(machine.copies for machine in fitting) < cluster.nodes:
        offer = ", ".join(f"{m.copies} with {m.gpus} GPUs and {m.cores} cores" for m in machines)
        raise UserError(
            f"A model needs {cluster.nodes} node(s) with {gpus:g} GPUs and {ranks * (cluster.cpus or 1)} cores each; "
            f"there can be only {offer}.\nChoose another cluster= preset, or lower cluster.nodes, .gpus or .cpus."
        )
    sharers = [int(m.gpus / gpus + 1e-6) if gpus else None for m in fitting]  # models that a node's GPUs can hold
    fair = min(m.cores // (ranks * (models or 1)) for m, models in zip(fitting, sharers, strict=True))
    threads = cluster.cpus or max(1, min(fair, MOST_THREADS))
    room = [min(m.cores // (ranks * threads), n or m.cores) * m.copies for m, n in zip(fitting, sharers, strict=True)]
    return Placement(cluster.nodes, cluster.nodes * ranks, threads, gpus / ranks, sum(room) // cluster.nodes)
