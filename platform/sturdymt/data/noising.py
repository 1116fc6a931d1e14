"""Noise on text that belongs to no corpus: for `sturdy noise`, an audit and the Python API."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sturdymt_models.errors import UserError
from sturdymt_models.noise.kinds import CONFUSE, LEARNED_KINDS, Mixture, make_kind
from sturdymt_models.noise.mixtures import canonical, list_kinds, needs_list, own_kinds
from sturdymt_models.noise.noiser import Noiser, NoisyLine, check_share, word_noiser

if TYPE_CHECKING:
    from sturdymt_models.noise.lexicon import Lexicon


@dataclass(frozen=True)
class Noising:
    lang: str = "en"
    seed: int = 1
    lexicon: str | Path | None = None
    split_on: str | Path | None = None  # the training text on which the error list is split
    model: Path | None = None  # of a learned kind
    protect: bool = True
    encoding: str = "utf-8"
    say: Callable[[str], object] = lambda note: None

    def __call__(self, lines: Sequence[str], kind: str, rate: float | None) -> list[NoisyLine]:
        """With no rate, a learned kind is as noisy as its corpus."""
        return self.noiser(lines, canonical(kind), rate)(lines, range(len(lines)))

    def noiser(self, lines: Sequence[str], kind: str, rate: float | None) -> Noiser:
        check_share("noise rate", rate or 0)
        if kind not in LEARNED_KINDS:
            if rate is None:
                raise UserError(f"{kind} noise needs a rate, such as 0.1.")
            return word_noiser(self.rules(kind, lambda: lines, "the text"), lines, rate, self.seed)
        from sturdymt.data.noise_models import NoiseCard, load_noiser

        if not self.model:
            raise UserError(f"{kind} noise needs its model. To train one: sturdy train method={kind} corpus=NAME")
        NoiseCard.read(self.model, kind, self.lang)
        noiser = load_noiser(self.model, self.seed, self.protect)
        if rate is not None:
            noiser.calibrate(lines, rate)
        return noiser

    def rules(self, kind: str, text: Callable[[], Iterable[str]], name: str) -> Mixture:
        """`name` is what to call the text."""
        lists = self._errors(list_kinds(kind), text, name) if needs_list(kind) else {}
        if CONFUSE in list_kinds(kind):
            from sturdymt_models.noise.confusions import confusions

            lists[CONFUSE] = confusions(text())
        for target in own_kinds(kind):
            from sturdymt.plugins import load_plugin
            from sturdymt.workspace import Workspace

            load_plugin(Workspace.nearest().root, target)
        return make_kind(kind, self.lang, lists, self.protect)

    def _errors(self, kinds: list[str], text: Callable[[], Iterable[str]], name: str) -> "dict[str, Lexicon]":
        from sturdymt.data.noise_lists import published_lexicon, read_lexicon
        from sturdymt.data.reader import read_lines

        def note(rows: list[int]) -> None:
            self.say(
                f"note: skipped {len(rows):,} of the rows of {self.lexicon}, first on line {rows[0]}. "
                "A row needs one word without punctuation round it, and an error without spaces."
            )

        whole = (
            published_lexicon(self.lang) if self.lexicon is None else read_lexicon(self.lexicon, self.encoding, note)
        )
        if self.split_on is not None:
            seen, unseen = whole.split(read_lines(self.split_on, self.encoding))
        elif "natural-unseen" not in kinds or self.lexicon is not None:
            seen = unseen = whole
        else:
            self.say(f"The error list is split on {name}. To match a model's split, give --split-on TRAIN_FILE.")
            seen, unseen = whole.split(text())
        return {"natural": seen, "natural-unseen": unseen}
