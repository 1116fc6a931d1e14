"""Our own recipe: a noisy word should leave the encoder as the clean word left the baseline's."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sturdymt_models.architectures.dropout import Dropout
from sturdymt_models.architectures.network import Network
from sturdymt_models.batch import Batch
from sturdymt_models.devices import to_device
from sturdymt_models.objectives.translation import Translation
from sturdymt_models.ragged import Ints, Ragged, positions


class Sturdy(Translation):
    """translation + `match` · Σ (1 − cosine) between the two encoders' states, word by word.

    `dropout` replaces the rate of our own networks, since heavy noise is a regulariser already.
    """

    def __init__(self, model: Network, label_smoothing: float, match: float, dropout: float) -> None:
        super().__init__(model, label_smoothing)
        for module in model.modules():
            if isinstance(module, Dropout):
                module.rate = dropout
        self._opens = np.array(model.opens_word)
        # In a list, where no optimiser, engine or `train()` call can reach it.
        self._teachers = [model.encoder_alone().eval().requires_grad_(False)] if match else []
        self.weights |= {"match": match} if match else {}

    def counts(self, batch: Batch) -> dict[str, int]:
        return super().counts(batch) | ({"match": len(batch.clean_source.values)} if self._teachers else {})

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        source, encoded = self.model.encode(batch.source)
        terms = {"translation": self.cross_entropy(self.model.read(source, encoded), batch.target)}
        for teacher in self._teachers:
            with torch.no_grad():
                clean, wanted = teacher.to(encoded).encode(batch.clean_source)
            groups = counterparts(batch.source, batch.clean_source, self._opens)
            sides = zip((encoded, wanted), (source, clean), (batch.source, batch.clean_source), groups, strict=True)
            sums = [
                self._sums(states, packed.lengths, text, own, groups[1].max() + 1)
                for states, packed, text, own in sides
            ]
            terms["match"] = (1 - functional.cosine_similarity(*sums)).sum()
        return terms

    def _sums(self, states: Tensor, lengths: Ints, text: Ragged, groups: Ints, count: int) -> Tensor:
        rows = np.repeat(lengths.cumsum() - lengths, text.lengths) + self.model.lead + positions(text.lengths)
        chosen, into = (to_device(each[groups >= 0].astype(np.int64), states.device) for each in (rows, groups))
        empty = states.new_zeros(count, states.shape[1], dtype=torch.float32)
        return empty.index_add(0, into, states.index_select(0, chosen).float())


def counterparts(noisy: Ragged, clean: Ragged, opens: np.ndarray) -> tuple[Ints, Ints]:
    """A group's number for each token of the two. A changed word is one group, and any other has one for each piece.

    The tokens of a sentence that has gained or lost a word get −1. `opens` says which ids start a word.
    """
    starts = [opens[text.values] | (positions(text.lengths) == 0) for text in (noisy, clean)]
    lines = [np.repeat(np.arange(len(text)), text.lengths) for text in (noisy, clean)]
    aligned = np.equal(*(np.bincount(line[own], minlength=len(clean)) for line, own in zip(lines, starts, strict=True)))
    kept = [aligned[line] for line in lines]
    words = [own[keep].cumsum() - 1 for own, keep in zip(starts, kept, strict=True)]
    sizes = [np.bincount(word) for word in words]
    pieces = [Ragged(text.values[keep], size) for text, keep, size in zip((noisy, clean), kept, sizes, strict=True)]
    same = sizes[0] == sizes[1]
    alike = np.flatnonzero(same)
    differs = pieces[0].take(alike).values != pieces[1].take(alike).values
    same[np.repeat(alike, sizes[0][alike])[differs]] = False
    counts = np.where(same, sizes[0], 1)
    groups = [np.full(len(keep), -1) for keep in kept]
    for own, keep, word, size in zip(groups, kept, words, sizes, strict=True):
        own[keep] = (counts.cumsum() - counts)[word] + positions(size) * same[word]
    return groups[0], groups[1]
