"""The output layer, fused with label-smoothed cross-entropy.

The logits of a whole batch are the largest tensor of a step. Here they exist a few rows at a time, while those rows
are in the processor's cache, and their gradient is taken at once.
"""

from typing import Any

import torch
from torch import Tensor, nn

CHUNK_ROWS, GPU_CHUNK_ROWS = 512, 8192
SAFE_LOGIT = 45  # half of the exponent's range, in bf16 and fp32 alike


class Output(nn.Module):
    def __init__(self, weight: nn.Parameter) -> None:
        super().__init__()
        self.weight = weight  # [vocabulary, dim], tied to the embeddings

    def forward(self, states: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        """The summed loss of the first `len(labels)` rows of `states`. Any further rows are filler."""
        return _FusedLoss.apply(*self.factors(states), labels, smoothing)

    def factors(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """The logits are the first times the second's transpose."""
        return states, self.weight

    def log_probabilities(self, states: Tensor) -> Tensor:
        return (states @ self.weight.T).log_softmax(-1)


class _FusedLoss(torch.autograd.Function):
    """With smoothing ε over V tokens, the logits' gradient is softmax − (1 − ε)·onehot − ε/V."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        exact = torch.promote_types(states.dtype, torch.float32)
        step = CHUNK_ROWS if states.is_cpu else GPU_CHUNK_ROWS
        # The ε/V term is the same for every token, so it needs no pass over the logits.
        mean_weight, total = weight.mean(0), states[: len(labels)].sum(0)
        loss = -smoothing * mean_weight.to(exact) @ total.to(exact)
        states_gradient = torch.zeros_like(states)
        trains = ctx.needs_input_grad[1]
        weight_gradient = (-smoothing / len(weight) * total).repeat(len(weight) * trains, 1)
        rows = torch.arange(step, device=states.device)
        for start in range(0, len(labels), step):
            chunk, chunk_labels = states[start : start + step], labels[start : start + step]
            real = len(chunk_labels)
            gold = rows[:real], chunk_labels
            odds, sums, gold_logits = _odds(chunk, weight, gold)
            gold_odds, real_sums = odds[gold].to(exact), sums[:real, 0].to(exact)
            # The floor caps one token's loss near 87 where its probability underflows; the gradient is unaffected.
            surprise = -(gold_odds / real_sums).clamp(min=torch.finfo(exact).tiny).log()
            loss += surprise.sum() + smoothing * gold_logits.sum(dtype=exact)
            odds[gold] = (gold_odds - (1 - smoothing) * real_sums).to(odds.dtype)
            sums[real:] = torch.inf  # which takes the filler rows' gradient away
            torch.div(odds @ weight, sums, out=states_gradient[start : start + step])
            if trains:
                weight_gradient.addmm_(odds.T, chunk / sums)
        states_gradient[: len(labels)] -= smoothing * mean_weight
        ctx.save_for_backward(states_gradient, weight_gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor | None, None, None]:
        states_gradient, weight_gradient = ctx.saved_tensors
        return (
            states_gradient * gradients[0],
            weight_gradient * gradients[0] if len(weight_gradient) else None,
            None,
            None,
        )


def _odds(states: Tensor, weight: Tensor, gold: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's probabilities times some factor, that factor as [rows, 1], and the logits at `gold`.

    A plain exponential takes half the time of a softmax. Only a CPU can see without waiting that it stayed in range.
    """
    logits = states @ weight.T
    gold_logits = logits[gold]
    if logits.is_cpu:
        sums = logits.exp_().sum(1, keepdim=True)
        if sums.log().abs().max() < SAFE_LOGIT:
            return logits, sums, gold_logits
        logits = states @ weight.T
    return logits.softmax(-1), logits.new_ones(len(logits), 1), gold_logits
