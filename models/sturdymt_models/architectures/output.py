"""The output layer, fused with label-smoothed cross-entropy.

The logits of a whole batch are the largest tensor of a step. Here they exist a few rows at a time, while those rows
are in the processor's cache, and their gradient is taken at once.
"""

from typing import Any

import torch
from torch import Tensor, nn

CHUNK_ROWS = {"cpu": 512, "cuda": 8192}


class Output(nn.Module):
    def __init__(self, weight: nn.Parameter) -> None:
        super().__init__()
        self.weight = weight  # [vocabulary, dim], tied to the embeddings

    def forward(self, states: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        """The summed loss of the first `len(labels)` rows of `states`. Any further rows are filler."""
        return _FusedLoss.apply(states, self.weight, labels, smoothing)

    def log_probabilities(self, states: Tensor) -> Tensor:
        return (states @ self.weight.T).float().log_softmax(-1)


class _FusedLoss(torch.autograd.Function):
    """With smoothing ε over V tokens, the logits' gradient is softmax − (1 − ε)·onehot − ε/V."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        exact = torch.promote_types(states.dtype, torch.float32)
        real, step = states[: len(labels)], CHUNK_ROWS[states.device.type]
        states_gradient = torch.zeros_like(states)
        weight_gradient = torch.zeros_like(weight, dtype=exact)
        loss = states.new_zeros((), dtype=exact)
        rows = torch.arange(step, device=states.device)
        for start in range(0, len(labels), step):
            chunk, chunk_labels = states[start : start + step], labels[start : start + step]
            gold = rows[: len(chunk_labels)], chunk_labels
            logits = chunk @ weight.T
            gradient = logits.softmax(-1)
            gradient[len(chunk_labels) :] = 0
            probability = gradient[gold].to(exact)
            # The floor caps one token's loss near 87 where its probability underflows; the gradient is unaffected.
            surprise = -probability.clamp(min=torch.finfo(exact).tiny).log()
            loss += surprise.sum() + smoothing * logits[gold].sum(dtype=exact)
            gradient[gold] = (probability - (1 - smoothing)).to(gradient.dtype)
            torch.mm(gradient, weight, out=states_gradient[start : start + step])
            weight_gradient += gradient.T @ chunk
        # The ε/V term is the same for every token, so it needs no pass over the logits.
        mean_weight, total = weight.mean(0, dtype=exact), real.sum(0, dtype=exact)
        states_gradient[: len(labels)] -= smoothing * mean_weight
        weight_gradient -= smoothing / len(weight) * total
        ctx.save_for_backward(states_gradient, weight_gradient)
        return loss - smoothing * mean_weight @ total

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None, None]:
        states_gradient, weight_gradient = ctx.saved_tensors
        return states_gradient * gradients[0], (weight_gradient * gradients[0]).to(states_gradient.dtype), None, None
