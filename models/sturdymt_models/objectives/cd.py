"""Controlled denoising (Passban, Saladi and Liu, section 3.2 and equation 1)."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from sturdymt_models.architectures.network import Network
from sturdymt_models.batch import Batch
from sturdymt_models.devices import to_device
from sturdymt_models.objectives.translation import Translation
from sturdymt_models.ragged import Ragged

REMEMBERED_NUMBERS = 1 << 27


class Teacher:
    """The baseline's encoder, frozen. It is no module, so no optimiser, engine or `train()` call can reach it."""

    def __init__(self, baseline: Network) -> None:
        self.model = baseline.encoder_alone().eval().requires_grad_(False)
        self.rep_input = self.model.rep_input()
        self._rows: dict[bytes, int] = {}

    def remember(self, batches: Iterable[Ragged], like: Tensor) -> None:
        """Compute REPs once, if there is room for all. The same batches give the same bits after a restart."""
        kept, room = [], REMEMBERED_NUMBERS // len(self.rep_input)
        for sources in batches:
            if (room := room - len(sources)) < 0:
                return
            kept.append(sources)
        self._rows = {key: row for row, key in enumerate(chain.from_iterable(map(_keys, kept)))}
        self._table = torch.cat([self._encode(sources, like) for sources in kept])

    def reps(self, sources: Ragged, like: Tensor) -> Tensor:
        rows = [self._rows.get(key, -1) for key in _keys(sources)]
        return self._encode(sources, like) if -1 in rows else self._table[to_device(np.array(rows), like.device)]

    @torch.no_grad()
    def _encode(self, sources: Ragged, like: Tensor) -> Tensor:
        if (self.rep_input.device, self.rep_input.dtype) != (like.device, like.dtype):
            self.model.to(like)
            self.rep_input = self.rep_input.to(like)
        source, encoded = self.model.encode(sources, self.rep_input)
        return encoded[source.last_rows]


def _keys(sources: Ragged) -> list[bytes]:
    return [row.tobytes() for row in np.split(sources.values, sources.starts[1:])]


class ControlledDenoising(Translation):
    """α · translation + β · MSE(REP of the noisy source, the teacher's REP of the clean source)."""

    def __init__(self, model: Network, label_smoothing: float, alpha: float, beta: float) -> None:
        super().__init__(model, label_smoothing)
        self.teacher = Teacher(model)
        self.weights = {"translation": alpha, "rep_mse": beta}

    def preview(self, clean_sources: Iterable[Ragged]) -> None:
        self.teacher.remember(clean_sources, like=self.model.embedding.weight)

    def counts(self, batch: Batch) -> dict[str, int]:
        return super().counts(batch) | {"rep_mse": len(batch), "rep_variance": len(batch)}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        wanted = self.teacher.reps(batch.clean_source, like=self.model.embedding.weight).float()
        source, encoded = self.model.encode(batch.source, self.teacher.rep_input)
        return {
            "translation": self.cross_entropy(self.model.read(source, encoded), batch.target),
            "rep_mse": (encoded[source.last_rows].float() - wanted).square().mean(1).sum(),
            # Near zero, every sentence has the same REP and the teacher has nothing to teach.
            "rep_variance": (wanted - wanted.mean(0)).square().mean(1).sum(),
        }
