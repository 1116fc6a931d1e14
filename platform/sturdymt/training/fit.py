"""From a config and its data to a saved model."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from pkgutil import resolve_name

import torch

from sturdymt.config.schema import Config
from sturdymt.data.stages import ModelData
from sturdymt.data.stream import Stream
from sturdymt.files import remove
from sturdymt.inference.weights import load_network, save_model
from sturdymt.training.checkpoints import Checkpoints
from sturdymt.training.curve import Point
from sturdymt.training.engine import WEIGHTS, Engine, join_ranks
from sturdymt.training.hardware import Hardware
from sturdymt.training.loop import train
from sturdymt_models.architectures.transformer import Transformer


def fit(
    root: Path,
    config: Config,
    data: ModelData,
    baseline: Path | None,
    folder: Path,
    report: Callable[[list[Point]], None],
) -> None:
    """Write `folder`/model, starting from the model in `baseline` or from scratch. Every rank calls this."""
    hardware = Hardware.choose(config.cluster)
    join_ranks(hardware)
    stream = Stream(root, config, data)
    torch.manual_seed(config.seed)
    network = load_network(baseline) if baseline else Transformer(config.model, len(stream.bpe))
    objective = resolve_name(config.method.target)(network, config.train.label_smoothing, **config.method.arguments)
    with closing(Engine(objective, config, hardware)) as engine:
        final = train(engine, objective, stream, config, Checkpoints(folder / "checkpoints"), report)
    if engine.rank == 0:
        trained = final.state[WEIGHTS]
        weights = {name: trained[f"model.{name}"] for name, _ in network.named_parameters()}
        training = {"hardware": hardware.description | {"ranks": engine.ranks}, "curve": final.curve}
        save_model(folder / "model", config, stream.bpe, weights, training)
        remove(folder / "checkpoints")
