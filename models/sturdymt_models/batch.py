"""What a training step sees."""

from dataclasses import dataclass

from sturdymt_models.ragged import Ints, Ragged


@dataclass(frozen=True)
class Batch:
    """Token ids without BOS or EOS, one row for each sentence pair."""

    source: Ragged  # with noise, if the method trains on any
    target: Ragged
    clean_source: Ragged
    corrections: Ragged  # the clean forms of the words that noise changed, in source order and the target's pieces

    def __len__(self) -> int:
        return len(self.source)

    def take(self, rows: Ints) -> "Batch":
        return Batch(*(part.take(rows) for part in (self.source, self.target, self.clean_source, self.corrections)))
