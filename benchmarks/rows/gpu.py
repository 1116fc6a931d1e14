"""The same for the base model on one GPU, with the paper's batch."""

import torch

from benchmarks.timing import Figures
from benchmarks.training import Training


def measure(rounds: int) -> Figures:
    if not torch.cuda.is_available():
        return {"ratio": None, "unmeasured": "There is no GPU here."}
    training = Training("base", 32_768, steps=2000, gpu=True)  # a shorter run reads its loss more often
    peers = {"marian": training.marian("sdpa"), "marian compiled": training.marian("sdpa", compiled=True)}
    return training.against(peers, rounds)
