"""ConvT (Passban et al., section 4.2): the character CNN of Kim et al. (2016) gives the encoder one vector a word."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn
from torch.nn import functional

from sturdymt_models.architectures.packing import ROW_MULTIPLE, Packed
from sturdymt_models.architectures.transformer import Transformer
from sturdymt_models.devices import to_device
from sturdymt_models.ragged import Ragged, positions
from sturdymt_models.segmentation.symbols import END, EOS, SPACE

# The paper's sizes, for its width of 512. They scale with the model's width.
PAPER_DIM, CHARACTER_DIM, FILTERS = 512, 256, (50, 100, 150, 200, 200, 200, 200)  # filters of widths 1 to 7
HIGHWAYS, GATE_BIAS = 2, -2.0
LONGEST_WORD = 24  # a longer run without a space takes several positions, so nothing is cut


class ConvT(Transformer):
    def make_source_embedding(self, size: int) -> nn.Module:
        return CharacterCnn(size, self.config.dim)

    def embed_source(self, sources: Ragged, mute_last: bool = False) -> tuple[Packed, Tensor]:
        assert self.source_embedding
        words, spellings = distinct_words(sources)
        source = self.pack(words, mute_last)
        return source, self.source_embedding(spellings).index_select(0, source.ids)


def distinct_words(sources: Ragged) -> tuple[Ragged, np.ndarray]:
    """Sentences of characters as sentences of words: rows of a table, [words, LONGEST_WORD], padded with END."""
    opens = (sources.values == SPACE) | (sources.values == EOS) | (positions(sources.lengths) == 0)
    column = positions(np.diff(np.flatnonzero(opens), append=len(opens))) % LONGEST_WORD
    word = np.cumsum(column == 0) - 1
    table = np.full((word[-1] + 1, LONGEST_WORD), END, np.int32)
    table[word, column] = sources.values
    _, first, ids = np.unique(table.view(f"V{table[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    return Ragged(ids, np.diff(word[sources.starts], append=len(table))), table[first]


class CharacterCnn(nn.Module):
    """Convolutions, tanh, max over time and highway layers; then a projection to the model's width."""

    def __init__(self, characters: int, dim: int) -> None:
        super().__init__()
        size, *filters = (max(1, paper * dim // PAPER_DIM) for paper in (CHARACTER_DIM, *FILTERS))
        self.embedding = nn.Embedding(characters, size)
        self.convolutions = nn.ModuleList(nn.Linear(width * size, count) for width, count in enumerate(filters, 1))
        self.highways = nn.Sequential(*(Highway(sum(filters)) for _ in range(HIGHWAYS)))
        self.projection = nn.Linear(sum(filters), dim)
        self.norm = nn.LayerNorm(dim)

    def forward(self, spellings: np.ndarray) -> Tensor:
        """[words, LONGEST_WORD] to [words and some filler, dim]. A window starts at each real character."""
        real, widest = spellings != END, len(FILTERS)
        padded = np.pad(spellings, ((0, 0), (0, widest - 1)), constant_values=END)
        windows, offsets = sliding_window_view(padded, widest, axis=1)[real], np.r_[0, real.sum(1).cumsum()]
        windows = np.pad(windows, ((0, -len(windows) % (4 * ROW_MULTIPLE)), (0, 0)))  # the last filler word's
        offsets = np.pad(offsets, (0, -len(offsets) % ROW_MULTIPLE), "edge")
        ids, starts = (to_device(array, self.norm.weight.device) for array in (windows, offsets))
        vectors = self.embedding(ids)  # [characters, widest, size]
        features = torch.cat([layer(vectors[:, :n].flatten(1)) for n, layer in enumerate(self.convolutions, 1)], 1)
        # tanh rises, so it can follow the maximum, where there are fewer rows.
        table = features if features.is_cpu else features.float()  # CUDA has no gradient of it in bf16
        pooled = functional.embedding_bag(torch.arange(len(ids), device=ids.device), table, starts, mode="max")
        pooled = pooled.to(features.dtype)
        return self.norm(self.projection(self.highways(pooled.tanh()))) * self.projection.out_features**-0.5


class Highway(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.transform, self.gate = nn.Linear(dim, dim), nn.Linear(dim, dim)
        nn.init.constant_(self.gate.bias, GATE_BIAS)

    def forward(self, x: Tensor) -> Tensor:
        return x.lerp(self.transform(x).relu(), self.gate(x).sigmoid())
