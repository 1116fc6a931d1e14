"""Training batches. Step n's batch is a function of the seed and n, so there is no place in the data to save."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from sturdymt.config.schema import Config
from sturdymt.data.encoded import read_encoded
from sturdymt.data.stages import ModelData
from sturdymt.data.training_noise import encode_noisy, make_noiser, noised_lines
from sturdymt.data.vocabulary import TEXT, load_sides
from sturdymt_models.batch import Batch
from sturdymt_models.errors import UserError
from sturdymt_models.ragged import Ints, Ragged
from sturdymt_models.segmentation.pretrained import Frame, Tokenizer
from sturdymt_models.segmentation.sides import ids_per_token
from sturdymt_models.segmentation.symbols import UNK

NOISED_AT_ONCE = 1 << 15  # tokens


class BatchOrder:
    """Each epoch deals all usable lines into batches of similar lengths, and shuffles the batches."""

    def __init__(self, source: Ints, target: Ints, max_tokens: int, batch_tokens: int, seed: tuple[int, ...]) -> None:
        longer = np.maximum(source, target).astype(np.int64)
        self.lines = np.flatnonzero(longer <= max_tokens)
        self._rank = (longer * (max_tokens + 1) + target)[self.lines]
        # Sorted lengths are the same in every epoch, so the cuts between batches are too.
        if not len(self.lines):
            raise UserError(f"Every training pair has a side over segmentation.max_tokens={max_tokens}. Raise it.")
        tokens = np.sort(longer[self.lines] + 1).cumsum()
        batches = -(-tokens[-1] // batch_tokens)
        self._cuts = np.flatnonzero(np.diff((tokens - 1) * batches // tokens[-1])) + 1
        self.steps = len(self._cuts) + 1  # in an epoch
        self._seed, self._epoch = seed, -1
        self._batches: list[Ints] = []

    def at(self, index: int) -> tuple[int, Ints]:
        """The epoch and the line numbers of a batch, counting from 0."""
        epoch, place = divmod(index, self.steps)
        if epoch != self._epoch:
            random = np.random.default_rng([*self._seed, epoch])
            batches = np.split(self.lines[np.argsort(self._rank + random.random(len(self._rank)))], self._cuts)
            self._epoch, self._batches = epoch, [batches[i] for i in random.permutation(len(batches))]
        return epoch, self._batches[place]


class Stream:
    """Batches are cut by clean lengths, so every fine-tuning method sees the same pairs in the same order."""

    stand_in = Batch(*[Ragged.of([[UNK]])] * 4)

    def __init__(self, root: Path, config: Config, data: ModelData) -> None:
        self.sides = load_sides(root, config, data.vocabulary, data.source_vocabulary)
        self._source = read_encoded(root / data.source_vocabulary.path, config.source)
        self._target = read_encoded(root / data.vocabulary.path, config.target)
        # Unlike words, our BPE loses nothing.
        self._text = read_encoded(root / data.vocabulary.path, TEXT if config.model.pretrained else config.noised_side)
        speller = self.sides.source if config.segmentation.name == "moses" else self.sides.target
        self._spell = _from_code_points if config.model.pretrained else speller.decode
        # An example is a line, or after all the lines, a noisy copy of one.
        count = len(self._source)
        self._first_noisy = count if config.noise.added or not config.method.noisy else 0
        noisy = [noised_lines(config, count)] if config.method.noisy else []
        self._lines = np.concatenate([np.arange(self._first_noisy), *noisy])
        limit, scale = config.segmentation.max_tokens, ids_per_token(config.segmentation.name)
        frame = self.sides.source.frame if isinstance(self.sides.source, Tokenizer) else Frame()
        self._positions = frame.positions - len(frame.before) - len(frame.after) - 2  # for REP, or TAFT's two ends
        limit = min(limit, self._positions)
        self._source_limit = limit * scale
        # ConvT has a position for each word, which BPE's length is near and the characters' is not.
        cost = self._text.lengths if config.model.architecture == "convt" else -(-self._source.lengths // scale)
        seed = (config.seed, int(config.method.finetunes))
        self._order = BatchOrder(
            cost[self._lines], self._target.lengths[self._lines], limit, config.train.batch_tokens, seed
        )
        self._frozen = data.noisy and [read_encoded(root / data.noisy.path, n) for n in ("source", "corrections")]
        fresh = config.method.noisy and config.noise.fresh
        self._noiser = make_noiser(root, config, data.corpus, data.errors) if fresh else None
        self._steps_at_once = max(1, NOISED_AT_ONCE // config.train.batch_tokens) if fresh else 1
        self._ahead: dict[tuple[int, int, int], Batch] = {}

    @property
    def epoch_steps(self) -> int:
        return self._order.steps

    def clean_sources(self, tokens: int) -> Iterator[Ragged]:
        """Each that training can meet, in batches of like lengths with about this many tokens."""
        lines = np.unique(self._lines[self._order.lines])
        lines = lines[np.argsort(self._source.lengths[lines], kind="stable")]
        batch = (self._source.lengths[lines].astype(np.int64) + 1).cumsum() // max(tokens, 1)
        return map(self._source.take, np.split(lines, np.flatnonzero(np.diff(batch)) + 1))

    def part(self, index: int, part: int, parts: int) -> Batch:
        """One of `parts` shares of a batch, which can be empty. Only this share is read and noised."""
        if (index, part, parts) not in self._ahead:
            self._read_ahead(index, part, parts)
        batch = self._ahead.pop((index, part, parts))
        fits = batch.source.lengths <= self._source_limit  # noise lengthens a source
        fits &= batch.target.lengths + batch.corrections.lengths <= self._positions
        return batch if fits.all() else batch.take(np.flatnonzero(fits))

    def _read_ahead(self, index: int, part: int, parts: int) -> None:
        """Noise is cheaper for many lines at once, and a line's does not depend on the others."""
        epoch, place = divmod(index, self._order.steps)
        steps = range(index, index + min(self._steps_at_once, self._order.steps - place))
        lines = [self._order.at(step)[1][part::parts] for step in steps]
        whole, ends = self._read(np.concatenate(lines), epoch), np.cumsum([len(own) for own in lines])
        for step, rows in zip(steps, np.split(np.arange(len(whole)), ends[:-1]), strict=True):
            self._ahead[step, part, parts] = whole.take(rows)

    def _read(self, examples: Ints, epoch: int) -> Batch:
        lines, noisy = self._lines[examples], examples >= self._first_noisy
        source = clean = self._source.take(lines)
        corrections = Ragged.of([()] * len(lines))
        if noisy.any():
            rows = np.where(noisy, len(lines) + noisy.cumsum() - 1, np.arange(len(lines)))
            changed = self._noised(examples[noisy], epoch)
            source, corrections = (
                Ragged.stacked(*parts).take(rows) for parts in zip((source, corrections), changed, strict=True)
            )
        return Batch(source, self._target.take(lines), clean, corrections)

    def _noised(self, examples: Ints, epoch: int) -> Iterable[Ragged]:
        if self._frozen:
            return [rows.take(examples - self._first_noisy) for rows in self._frozen]
        assert self._noiser
        lines = self._lines[examples]
        return encode_noisy(self.sides, self._noiser(self._spell(self._text.take(lines).tolist()), lines, epoch))


def _from_code_points(rows: Sequence[Sequence[int]]) -> list[str]:
    return ["".join(map(chr, row)) for row in rows]
