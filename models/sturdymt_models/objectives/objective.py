"""What the training loop asks of any objective."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from torch import Tensor, nn

from sturdymt_models.ragged import Ragged

Part = TypeVar("Part")


class Objective(nn.Module, Generic[Part]):
    """An objective names its terms. Each is a sum over a batch, so that it adds up across ranks.

    The loss is Σ weights[term] · forward(batch)[term] / counts(global batch)[term]. A term without a weight is only
    logged. Every parameter must be used on every batch, and only `model` is exported.
    """

    weights: dict[str, float]

    def preview(self, clean_sources: Iterable[Ragged]) -> None:
        """Called before a run in which this rank will meet more sentences than the corpus has."""

    def counts(self, batch: Part) -> dict[str, int]:
        raise NotImplementedError

    def forward(self, batch: Part) -> dict[str, Tensor]:
        raise NotImplementedError
