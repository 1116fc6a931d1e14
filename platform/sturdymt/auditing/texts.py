"""What an audit translates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sturdymt.config.corpus import CLEAN, NOISY
from sturdymt.data.corpus import MAX_SCORED_CHARACTERS, MAX_SCORED_PAIRS
from sturdymt.data.noising import Noising
from sturdymt.data.real_sets import REFERENCE, real_text
from sturdymt_models.errors import UserError
from sturdymt_models.noise.noiser import count_words
from sturdymt_models.text import normalise

Lines = Sequence[str]


@dataclass(frozen=True, eq=False)
class Text:
    noise: str  # clean, a kind, or a real set's name
    rate: float | None
    achieved_rate: float | None
    sources: Lines
    references: Sequence[Lines]
    clean: "Text | None" = None  # the same lines without the noise
    real: bool = False

    @property
    def label(self) -> str:
        return self.noise if self.real or not self.rate else f"{self.noise} {100 * self.rate:g}%"


def clean_text(rows: Iterator[tuple[str, ...]]) -> Text:
    """Each row is a source and its references."""
    kept, size = [], 0
    for row in rows:
        kept.append([*map(normalise, row)])
        if len(kept) > MAX_SCORED_PAIRS or (size := size + sum(map(len, row))) > MAX_SCORED_CHARACTERS:
            raise UserError(
                f"The text is over the limit of {MAX_SCORED_PAIRS:,} lines or {MAX_SCORED_CHARACTERS:,} characters. "
                "A thousand lines are enough for an audit."
            )
    if not kept or not all(map(any, columns := [*zip(*kept, strict=True)])):
        raise UserError("The source or a reference has no text. Check --src and --ref.")
    return Text(CLEAN, 0.0, 0.0, columns[0], columns[1:])


def noisy_texts(clean: Text, kinds: Sequence[str], rates: Sequence[float], noising: Noising) -> Iterator[Text]:
    words = sum(count_words(line, noising.lang) for line in clean.sources)
    for kind in kinds:
        for rate in rates:
            lines = noising(clean.sources, kind, rate)
            if not (changed := sum(len(line.originals) for line in lines)) and round(rate * words):
                raise UserError(f"{kind} noise can change no word of this text. Choose other --kinds.")
            yield Text(kind, rate, changed / words, [normalise(line.text) for line in lines], clean.references, clean)


def real_texts(name: str, direction: str, encoding: str) -> Iterator[Text]:
    """The normalised form first, if the set has one."""
    from sturdymt_models.noise.learned.restoring import edit_rate

    found = real_text(Path(), name, direction, encoding, "--real ")
    whole = clean_text(iter(found.rows()))
    columns = dict(zip(found.roles, [whole.sources, *whole.references], strict=True))
    references = [columns[REFERENCE]] if REFERENCE in columns else []
    clean = rate = None
    if CLEAN in columns:
        rate = edit_rate(columns[CLEAN], columns[NOISY], direction.partition("-")[0])
        yield (clean := Text(f"{found.name}, normalised", 0.0, 0.0, columns[CLEAN], references, real=True))
    yield Text(found.name, rate, rate, columns[NOISY], references, clean, real=True)
