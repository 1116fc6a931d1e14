"""Plain translation: the objective of `baseline`, `continued` and `ft`, and the base of the others."""

from collections.abc import Iterable

from torch import Tensor, nn

from sturdymt_models.architectures.transformer import Stack, Transformer
from sturdymt_models.batch import Batch
from sturdymt_models.devices import to_device
from sturdymt_models.ragged import Ragged, join
from sturdymt_models.segmentation.symbols import BOS, EOS


class Translation(nn.Module):
    """An objective names its terms. Each is a sum over a batch, so that it adds up across ranks.

    The loss is Σ weights[term] · forward(batch)[term] / counts(global batch)[term]. A term without a weight is only
    logged. Every parameter must be used on every batch, and only `model` is exported.
    """

    def __init__(self, model: Transformer, label_smoothing: float) -> None:
        super().__init__()
        self.model = model
        self.label_smoothing = label_smoothing
        self.weights = {"translation": 1.0}

    def preview(self, clean_sources: Iterable[Ragged]) -> None:
        """Called before a run in which this rank will meet more sentences than the corpus has."""

    def counts(self, batch: Batch) -> dict[str, int]:
        return {"translation": len(batch.target.values) + len(batch)}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return {"translation": self.cross_entropy(self.model.read(*self.model.encode(batch.source)), batch.target)}

    def cross_entropy(self, stack: Stack, target: Ragged, first: int = BOS, last: int = EOS) -> Tensor:
        """The summed loss of a decoder that is fed `first target` and should emit `target last`."""
        states = self.model.decode(stack, join(first, target))
        labels = to_device(join(target, last).values, states.device)
        return self.model.output(states, labels, self.label_smoothing)
