"""The translation objective without its shortcuts, as a plug-in: torch's own dropout and cross-entropy."""

import torch
from torch import Tensor
from torch.nn import functional

from sturdymt_models.architectures.dropout import Dropout
from sturdymt_models.architectures.transformer import Stack, Transformer
from sturdymt_models.objectives.translation import Translation
from sturdymt_models.ragged import Ragged, join
from sturdymt_models.segmentation.symbols import BOS, EOS


class FreshDropout(Dropout):
    def forward(self, x: Tensor, onto: Tensor | None = None) -> Tensor:
        x = functional.dropout(x, self.rate, self.training)
        return x if onto is None else onto + x


class Plain(Translation):
    def __init__(self, model: Transformer, label_smoothing: float) -> None:
        super().__init__(model, label_smoothing)
        for module in list(model.modules()):
            if isinstance(dropout := getattr(module, "dropout", None), Dropout):
                module.dropout = FreshDropout(dropout.rate)

    def cross_entropy(self, stack: Stack, target: Ragged, first: int = BOS, last: int = EOS) -> Tensor:
        labels = torch.from_numpy(join(target, last).values)
        logits = self.model.decode(stack, join(first, target))[: len(labels)] @ self.model.output.weight.T
        return functional.cross_entropy(logits, labels, reduction="sum", label_smoothing=self.label_smoothing)
