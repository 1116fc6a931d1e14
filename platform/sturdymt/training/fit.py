"""From a config and its data to trained weights."""

from collections.abc import Callable
from contextlib import closing
from pkgutil import resolve_name
from typing import Any, NamedTuple, cast

import torch
from torch import nn

from sturdymt.config.schema import Config
from sturdymt.data.stream import Stream
from sturdymt.training.checkpoints import Checkpoints
from sturdymt.training.curve import Point
from sturdymt.training.engine import WEIGHTS, Engine, join_ranks
from sturdymt.training.hardware import Hardware
from sturdymt.training.loop import AVERAGE, Batches, train
from sturdymt_models.architectures.networks import make_network
from sturdymt_models.objectives.objective import Objective


class Trained(NamedTuple):
    weights: dict[str, torch.Tensor]  # the network's alone, in fp32
    record: dict[str, Any]  # the `hardware` and the `curve`


def fit(
    config: Config,
    stream: Batches,
    start: nn.Module | None,
    checkpoints: Checkpoints,
    report: Callable[[list[Point]], None],
    until: int | None = None,
) -> Trained:
    """Train `start`, which is used up, or a new translation model. Every rank calls this.

    With `until`, it pauses after that step, and another call goes on from there.
    """
    torch.manual_seed(config.seed)
    network = start or make_network(config.model, *cast(Stream, stream).sides.sizes)
    objective, engine = set_up(config, network)
    with closing(engine):
        final = train(engine, objective, stream, config, checkpoints, report, until)
    chosen = final.state.get(AVERAGE, final.state[WEIGHTS])
    weights = {name.removeprefix("model."): value for name, value in chosen.items() if name.startswith("model.")}
    return Trained(weights, {"hardware": engine.hardware.description | {"ranks": engine.ranks}, "curve": final.curve})


def set_up(config: Config, network: nn.Module) -> tuple[Objective[Any], Engine]:
    hardware = Hardware.choose(config.cluster)
    join_ranks(hardware)
    arguments = {"settings": config.editor} if config.learns_noise else config.method.arguments
    objective = resolve_name(config.method.target)(network, config.train.label_smoothing, **arguments)
    return objective, Engine(objective, config, hardware.agreed())
