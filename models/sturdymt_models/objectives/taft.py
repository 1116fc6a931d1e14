"""Target-augmented fine-tuning (Passban, Saladi and Liu, section 3.1)."""

from torch import Tensor

from sturdymt_models.batch import Batch
from sturdymt_models.objectives.translation import Translation
from sturdymt_models.ragged import join
from sturdymt_models.segmentation.symbols import END, EOS


class TargetAugmented(Translation):
    """The target is `translation EOS corrections END`. Search stops at EOS, so corrections never reach the output."""

    def counts(self, batch: Batch) -> dict[str, int]:
        return {"translation": len(batch.target.values) + len(batch.corrections.values) + 2 * len(batch)}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        stack = self.model.read(*self.model.encode(batch.source))
        return {"translation": self.cross_entropy(stack, join(batch.target, EOS, batch.corrections), last=END)}
