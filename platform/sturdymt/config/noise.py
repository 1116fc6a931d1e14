"""The settings of training noise, and of the noisy dev and test sets."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from sturdymt.config.section import Listed, Section, Seed, Share
from sturdymt_models.errors import UserError
from sturdymt_models.noise.kinds import LEARNED_KINDS
from sturdymt_models.noise.mixtures import canonical, list_kinds


def _holds_unseen(kind: str) -> bool:
    return "natural-unseen" in list_kinds(kind)


def _not_held_out(name: str) -> str:
    if _holds_unseen(name):
        raise ValueError("natural-unseen is kept out of all training and all choices; use natural")
    return name


def is_column(name: str) -> bool:
    """Whether results.csv has it, or a score of that name, so that no metric of a user's can take it."""
    scores = "(clean_)?(bleu|chrf)|consistency|m2|errant|gleu"
    facts = "run_id|method|architecture|direction|seeds?|split|(achieved_)?rate|name|data|synthetic|decoder|precision"
    return bool(re.fullmatch(f"({scores})(_.*)?|(model|noise|segmentation)(_preset)?|signature|{facts}", name))


def _new_name(name: str) -> str:
    if not name.isidentifier() or is_column(name):
        raise ValueError(f"{name} cannot name a metric; use letters and digits, and no column of results.csv")
    return name


def _plugin(given: object) -> object:
    settings = {"_target_": given} if isinstance(given, str) else given
    if not (isinstance(settings, dict) and isinstance(settings.get("_target_"), str)):
        raise ValueError("each metric needs its class, as in comet: {_target_: my_metrics.Comet}")
    return settings


Kind = Annotated[str, AfterValidator(canonical)]
SeenKind = Annotated[Kind, AfterValidator(_not_held_out)]


class Noise(Section):
    kind: SeenKind = Field(
        description="The kind of training noise, a mixture such as `natural:2+swap`, or your MODULE.CLASS."
    )
    rate: Share | None = Field(
        None, description="The share of all words to change. Unset, `sentences` or `intensity` applies."
    )
    sentences: Share = Field(0.5, description="The share of sentences in which one word changes, as in the paper.")
    varied: bool = Field(
        False, description="Each sentence has its own rate, from 0 to twice `rate` (rule-based kinds)."
    )
    fresh: bool = Field(False, description="Draw new noise in each epoch, instead of freezing one noisy set.")
    added: Share = Field(0, description="Keep the clean pairs, and add noisy copies of this share of them.")
    seed: Seed | None = Field(None, description="The seed of training noise. Unset, the model's.")
    intensity: float = Field(1, gt=0, le=1000, description="Of a learned kind with no rate; 1 is its corpus's own.")
    model: str | None = Field(None, description="A noise model's folder, for its kind. Unset, the sweep trains one.")
    # These two also decide the dev and test sets, so they count for every method.
    protect: bool = Field(
        True, description="Leave URLs, addresses, numbers, markup and placeholders alone, in training, dev and test."
    )
    whole_list: bool = Field(
        False, description="`natural` takes the whole error list, as in the paper, in training, dev and test."
    )

    @property
    def ignored(self) -> set[str]:
        """The settings that the others leave without effect."""
        learned = self.kind in LEARNED_KINDS
        amount = "rate" if self.rate is not None else "intensity" if learned else "sentences"
        idle = {"model": not learned, "added": not self.added, "varied": learned or not (self.varied and self.rate)}
        return {"sentences", "intensity", *filter(idle.get, idle)} - {amount}


class Evaluation(Section):
    kinds: Annotated[tuple[Kind, ...], Listed] = Field(min_length=1, description="The noise kinds of the test grid.")
    rates: Annotated[tuple[Share, ...], Listed] = Field(
        (0, 0.05, 0.1, 0.2, 0.3), description="Its rates. Clean text is always scored."
    )
    real: Annotated[tuple[str, ...], Listed] = Field(
        (), description="Test sets of really noisy text, such as rocs-mt or jfleg, or the path before your `.noisy`."
    )
    metrics: dict[
        Annotated[str, AfterValidator(_new_name)], Annotated[dict[str, JsonValue], BeforeValidator(_plugin)]
    ] = Field({}, description="Your own metrics by name: MODULE.CLASS, or that as `_target_` beside its options.")
    dev_kind: SeenKind = Field(description="The kind of the noisy dev condition.")
    dev_rate: Share = Field(0.2, gt=0, description="Its rate.")
    seed: Seed = Field(0, description="The seed of dev and test noise, the same for every model.")


def check_whole_list(noise: Noise, evaluation: Evaluation) -> None:
    if noise.whole_list and any(map(_holds_unseen, evaluation.kinds)):
        others = ",".join(kind for kind in evaluation.kinds if not _holds_unseen(kind)) or "natural"
        raise UserError(
            "noise.whole_list=true trains on every error, so none is left for natural-unseen. "
            f"Set evaluation.kinds={others}, or noise.whole_list=false."
        )
