"""Running our commands and the peers' scripts, each as its users would."""

import json
import os
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

from benchmarks.machine import THREADS
from benchmarks.timing import Run, run
from sturdymt.environment import TUNED

CACHE = Path(__file__).parent / "cache"
_TORCH, _CTRANSLATE2 = (f"{name}=={version(name).partition('+')[0]}" for name in ("torch", "ctranslate2"))
PEERS = {
    "ctranslate2": [_CTRANSLATE2, f"sacrebleu=={version('sacrebleu')}", "sentencepiece"],  # torch would slow its import
    "eole": [_TORCH, "eole==0.6.4", "aiohttp", _CTRANSLATE2],
    "transformers": [_TORCH, "transformers==5.27.1", "sentencepiece"],
    "hub": [_TORCH, "transformers==5.27.1", _CTRANSLATE2, f"sacrebleu=={version('sacrebleu')}"],
    "multypo": [_TORCH, "multypo==0.1.1"],
}
# Our commands set the like for themselves. It makes eole half as fast again.
TUNED_ALLOCATOR = {
    "MALLOC_MMAP_THRESHOLD_": "4000000000",
    "MALLOC_TRIM_THRESHOLD_": "16000000000",
    "MALLOC_TOP_PAD_": "268435456",
    "MALLOC_ARENA_MAX": "1",
}


def sturdy(folder: Path, *arguments: object, cores: int | None = THREADS, gpu: bool = False) -> Run:
    return run([Path(sys.executable).with_name("sturdy"), *arguments], folder, _variables(gpu), cores)


def peer(
    name: str,
    script: str,
    folder: Path,
    *arguments: object,
    cores: int | None = THREADS,
    gpu: bool = False,
    tuned: bool = True,
) -> Run:
    """A dictionary among the arguments is passed as a JSON file."""
    job = folder / "job.json"
    for argument in arguments:
        if isinstance(argument, dict):
            job.write_text(json.dumps(argument, default=str))
    passed = [job if isinstance(argument, dict) else argument for argument in arguments]
    variables = _variables(gpu) | (TUNED_ALLOCATOR if tuned else {}) | {"HF_HUB_OFFLINE": "1"}
    return run([install(name), Path(__file__).parent / "peers" / script, *passed], folder, variables, cores)


@cache
def install(name: str) -> Path:
    """The Python of a peer's own environment."""
    folder = CACHE / "peers" / name
    python, wanted = folder / "bin/python", PEERS[name]
    if not (done := folder / "installed").exists() or done.read_text().split() != wanted:
        print(f"Installing {name} into {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True)
        done.write_text("\n".join(wanted))
    return python


def _variables(gpu: bool) -> dict[str, str]:
    """Without what importing SturdyMT has set here, and without the user's own servers."""
    unset = {*TUNED, "MLFLOW_TRACKING_URI", "STURDY_STORAGE"}
    variables = {name: value for name, value in os.environ.items() if name not in unset}
    return variables if gpu else variables | {"CUDA_VISIBLE_DEVICES": ""}
