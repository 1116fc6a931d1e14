"""The settings of training noise, and of the noisy dev and test sets."""

from typing import Annotated

from pydantic import AfterValidator, Field

from sturdymt.config.section import Listed, Section, Seed, Share
from sturdymt_models.errors import unknown
from sturdymt_models.noise.kinds import KINDS


def _known_kind(name: str) -> str:
    if name not in KINDS:
        raise unknown("noise kind", name, KINDS)
    return name


def _not_held_out(name: str) -> str:
    if name == "natural-unseen":
        raise ValueError("natural-unseen is kept out of all training and all choices; use natural")
    return name


Kind = Annotated[str, AfterValidator(_known_kind)]
SeenKind = Annotated[Kind, AfterValidator(_not_held_out)]


class Noise(Section):
    kind: SeenKind = Field(description="The kind of training noise.")
    rate: Share | None = Field(None, description="The share of all words to change. Unset, `sentences` applies.")
    sentences: Share = Field(0.5, description="The share of sentences in which one word changes, as in the paper.")
    fresh: bool = Field(False, description="Draw new noise in each epoch, instead of freezing one noisy set.")


class Evaluation(Section):
    kinds: Annotated[tuple[Kind, ...], Listed] = Field(min_length=1, description="The noise kinds of the test grid.")
    rates: Annotated[tuple[Share, ...], Listed] = Field(
        (0, 0.05, 0.1, 0.2, 0.3), description="Its rates. Clean text is always scored."
    )
    dev_kind: SeenKind = Field(description="The kind of the noisy dev condition.")
    dev_rate: Share = Field(0.2, gt=0, description="Its rate.")
    seed: Seed = Field(0, description="The seed of dev and test noise, the same for every model.")
