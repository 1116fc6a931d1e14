"""Training batches. Step n's batch is a function of the seed and n, so there is no place in the data to save."""

from pathlib import Path

import numpy as np

from sturdymt.config.schema import Config
from sturdymt.data.encoded import read_encoded
from sturdymt.data.stages import ModelData
from sturdymt.data.training_noise import encode_noisy, make_noiser
from sturdymt_models.batch import Batch
from sturdymt_models.ragged import Ints, Ragged
from sturdymt_models.segmentation.bpe import Bpe


class BatchOrder:
    """Each epoch deals all usable lines into batches of similar lengths, and shuffles the batches."""

    def __init__(self, source: Ints, target: Ints, max_tokens: int, batch_tokens: int, seed: tuple[int, ...]) -> None:
        longer = np.maximum(source, target).astype(np.int64)
        self._lines = np.flatnonzero(longer <= max_tokens)
        self._rank = (longer * (max_tokens + 1) + target)[self._lines]
        # Sorted lengths are the same in every epoch, so the cuts between batches are too.
        tokens = np.sort(longer[self._lines] + 1).cumsum()
        batches = -(-tokens[-1] // batch_tokens)
        self._cuts = np.flatnonzero(np.diff((tokens - 1) * batches // tokens[-1])) + 1
        self._seed, self._epoch = seed, -1
        self._batches: list[Ints] = []

    def at(self, index: int) -> tuple[int, Ints]:
        """The epoch and the line numbers of a batch, counting from 0."""
        epoch, place = divmod(index, len(self._cuts) + 1)
        if epoch != self._epoch:
            random = np.random.default_rng([*self._seed, epoch])
            batches = np.split(self._lines[np.argsort(self._rank + random.random(len(self._rank)))], self._cuts)
            self._epoch, self._batches = epoch, [batches[i] for i in random.permutation(len(batches))]
        return epoch, self._batches[place]


class Stream:
    """Batches are cut by clean lengths, so every fine-tuning method sees the same pairs in the same order."""

    def __init__(self, root: Path, config: Config, data: ModelData) -> None:
        folder = root / data.vocabulary.path
        self.bpe = Bpe.load(folder)
        self._source, self._target = read_encoded(folder, config.source), read_encoded(folder, config.target)
        self._max_tokens = config.segmentation.max_tokens
        seed = (config.seed, int(config.method.finetunes))
        lengths = self._source.lengths, self._target.lengths
        self._order = BatchOrder(*lengths, self._max_tokens, config.train.batch_tokens, seed)
        self._frozen = data.noisy and [read_encoded(root / data.noisy.path, n) for n in ("source", "corrections")]
        fresh = config.method.noisy and config.noise.fresh
        self._noiser = make_noiser(root, config, data.corpus, data.errors) if fresh else None

    def part(self, index: int, part: int, parts: int) -> Batch:
        """One of `parts` shares of a batch, which can be empty. Only this share is read and noised."""
        epoch, lines = self._order.at(index)
        batch = self._read(lines[part::parts], epoch)
        fits = batch.source.lengths <= self._max_tokens  # noise lengthens a source
        return batch if fits.all() else batch.take(np.flatnonzero(fits))

    def _read(self, lines: Ints, epoch: int) -> Batch:
        clean = self._source.take(lines)
        if self._frozen:
            source, corrections = (rows.take(lines) for rows in self._frozen)
        elif self._noiser:
            source, corrections = encode_noisy(self.bpe, self._noiser(self.bpe.decode(clean.tolist()), lines, epoch))
        else:
            source, corrections = clean, Ragged.of([()] * len(lines))
        return Batch(source, self._target.take(lines), clean, corrections)
