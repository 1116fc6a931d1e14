"""One rank of the training loop, with no Ray, MLflow, Hydra or DVC. The `on_ranks` fixture starts it.

A job is a method, and overrides for the config's sections. It can `keep` its checkpoint of step 8 under a name, or
`resume` from one. With `no_waiting`, a step in which the host waits for the GPU is an error. The output holds the
weights before (`start/NAME`) and after, and the `steps` that ran.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import torch
from filelock import FileLock
from safetensors.torch import save_file

from sturdymt.config.schema import Config
from sturdymt.config.settings import read_yaml
from sturdymt.data.stages import model_data
from sturdymt.data.store import Store
from sturdymt.data.stream import Stream
from sturdymt.training import loop
from sturdymt.training.checkpoints import Checkpoints
from sturdymt.training.fit import fit
from sturdymt.training.loop import take_step
from sturdymt_models.architectures.networks import make_network

PHASE = {"steps": 20, "schedule": "noam", "lr": 1e-3, "warmup": 0.2}
BASE = {
    "data": {"name": "demo", "source": "demo"},
    "model": {"encoder_layers": 1, "decoder_layers": 2, "dim": 32, "heads": 2, "feed_forward": 49, "dropout": 0}
    | {"activation": "gelu"},  # ReLU's kink turns a rounding error into a different gradient
    "segmentation": {"name": "bpe", "size": 501},
    "noise": {"kind": "key", "sentences": 0.15, "fresh": True},
    "train": PHASE | {"batch_tokens": 160, "optimizer": "adam", "checkpoint_every": 8},
    "finetune": PHASE,
    "evaluation": {"kinds": ["key"], "dev_kind": "key"},
    "cluster": {"precision": "fp32"},
}


def without_waiting(engine, objective, stream, seed, step, rate):
    torch.cuda.set_sync_debug_mode("error" if step > 10 else "default")  # the first steps build tables
    try:
        return take_step(engine, objective, stream, seed, step, rate)
    finally:
        torch.cuda.set_sync_debug_mode("default")


def run(root, out, index, job):
    method = read_yaml(Path(sys.modules[Config.__module__].__file__).parent / f"groups/method/{job['method']}.yaml")
    sections = {name: values | job.get(name, {}) for name, values in BASE.items()}
    config = Config.model_validate(sections | {"method": method, "direction": "de-en", "seed": 1})
    with FileLock(root / "lock"):
        stream = Stream(root, config, model_data(Store(root, lambda stored: None), config, scored=False))
    if config.method.noisy and "train" not in job:
        halves = [[len(stream.part(step, rank, 2).corrections.values) for rank in (0, 1)] for step in range(20)]
        assert any(min(half) == 0 < max(half) for half in halves), "no step leaves one rank without a noisy word"
    torch.manual_seed(0)
    start = make_network(config.model, *stream.sides.sizes)
    weights = {f"start/{name}": value.detach().clone() for name, value in start.named_parameters()}

    def keep(path):
        if "keep" in job and path.name == "step-000000008.safetensors":
            shutil.copytree(path.parent, root / job["keep"])

    loop.take_step = without_waiting if "no_waiting" in job else take_step
    checkpoints, steps = Checkpoints(root / job["resume"] if "resume" in job else out / str(index), keep), []
    weights |= fit(config, stream, start, checkpoints, lambda curve: steps.append(curve[-1]["step"])).weights
    if os.environ["RANK"] == "0":
        save_file(weights | {"steps": torch.tensor(steps)}, out / f"{index}.safetensors")


if __name__ == "__main__":
    root, out = Path(sys.argv[1]), Path(sys.argv[2])
    torch.set_num_threads(1)
    if os.environ["WORLD_SIZE"] != "1":
        torch.distributed.init_process_group(
            "nccl" if torch.cuda.is_available() else "gloo",
            store=torch.distributed.FileStore(str(out / "rendezvous")),
            rank=int(os.environ["RANK"]),
            world_size=int(os.environ["WORLD_SIZE"]),
        )
    for index, job in enumerate(json.loads(sys.argv[3])):
        run(root, out, index, job)
