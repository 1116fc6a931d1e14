"""Every setting, with its type, its range and its meaning."""

from typing import Any, Literal, Self

from pydantic import Field, JsonValue, ValidationInfo, field_validator, model_validator

from sturdymt.config.corpus import CLEAN, NOISY, NoiseCorpus
from sturdymt.config.data import Data
from sturdymt.config.noise import Evaluation, Noise, check_whole_list
from sturdymt.config.section import Name, Section, Seed, Share
from sturdymt_models.architectures.config import ModelConfig
from sturdymt_models.errors import UserError
from sturdymt_models.noise.kinds import LEARNED_KINDS, NEURAL_KINDS
from sturdymt_models.noise.learned.settings import EditorConfig
from sturdymt_models.noise.mixtures import own_kinds


def two_languages(direction: str) -> tuple[str, str]:
    source, _, target = direction.partition("-")
    if source == target or not (source.isidentifier() and target.isidentifier()):
        raise UserError(f"{direction!r} is no direction. Write two different language codes, as in en-de.")
    return source, target


class Segmentation(Section):
    name: Literal["word", "bpe", "char", "moses", "hf"] = Field(
        description="The source's units. The target's are always BPE. moses tokenises and truecases both first."
    )
    size: int = Field(ge=300, description="The most pieces in the BPE, which is learnt on both languages.")
    words: int = Field(48_000, ge=1, description="The most source words in a vocabulary of words.")
    max_tokens: int = Field(
        256, ge=8, le=1024, description="Longer training pairs are dropped, longer input split. 3 characters are one."
    )

    @property
    def in_use(self) -> dict[str, Any]:
        return self.model_dump(exclude={"word": set(), "hf": {"words", "size"}}.get(self.name, {"words"}))


class Method(Section):
    name: Name = Field(description="What runs and reports call the method.")
    target: str = Field(alias="_target_", description="The objective's class.")
    version: int = Field(1, description="Raised when the objective's results change.")
    finetunes: bool = Field(True, description="Whether it starts from the baseline.")
    noisy: bool = Field(True, description="Whether its sources get the training noise.")
    alpha: float | None = Field(None, ge=0, description="α, the weight of the translation loss (cd, dcd).")
    beta: float | None = Field(None, ge=0, description="β, the second loss's weight. cd and dcd have `1-alpha`.")
    options: dict[str, JsonValue] = Field({}, description="Further arguments for an objective of your own.")

    @field_validator("beta", mode="before")
    @classmethod
    def _the_rest(cls, beta: Any, known: ValidationInfo) -> Any:
        if beta != "1-alpha":
            return beta
        if (alpha := known.data.get("alpha") or 0) > 1:
            raise ValueError("with method.alpha above 1, give method.beta a number")
        return round(1 - alpha, 12)

    @property
    def arguments(self) -> dict[str, Any]:
        return self.model_dump(include={"alpha", "beta"}, exclude_none=True) | self.options


class Phase(Section):
    """A number of steps, and the learning rate over them."""

    steps: int = Field(ge=1, description="Optimiser steps.")
    schedule: Literal["noam", "staircase", "linear"] = Field(description="How the learning rate falls.")
    lr: float = Field(gt=0, description="The peak learning rate.")
    warmup: Share = Field(description="The share of the steps over which the rate rises to its peak.")
    stairs: int = Field(10, ge=1, description="The staircase's number of steps; the rate halves after each.")
    average: int = Field(1, ge=1, description="The model is the mean of the weights at this many last moments.")
    average_every: Share = Field(0.015, description="The share of the steps between those moments.")

    @property
    def ignored(self) -> set[str]:
        """The settings that the others leave without effect."""
        return {
            *(() if self.schedule == "staircase" else ("stairs",)),
            *(() if self.average > 1 else ("average", "average_every")),
        }

    @property
    def averaged_steps(self) -> range:
        return range(self.steps, 0, -max(1, round(self.average_every * self.steps)))[: self.average]


class Train(Phase):
    batch_tokens: int = Field(ge=16, description="Tokens in a step over all ranks, counting each pair's longer side.")
    optimizer: Literal["adam", "muon", "nesterov"] = Field(
        description="With muon, Adam still trains all but the layers' matrices."
    )
    momentum: float = Field(0.95, ge=0, lt=1, description="Of muon and nesterov. A short run of muon gains from 0.85.")
    weight_decay: float = Field(0, ge=0, description="Decoupled weight decay on matrices.")
    clip: float = Field(1, ge=0, description="The largest gradient norm; 0 for no clipping.")
    label_smoothing: float = Field(0.1, ge=0, lt=1, description="Label smoothing.")
    checkpoint_every: int = Field(500, ge=1, description="Steps between checkpoints.")


class Finetune(Phase):
    steps: int = Field(ge=1, description="Optimiser steps after the baseline's. Unset, half of `train.steps`.")
    cost: float = Field(
        1,
        gt=0,
        description="The steps are divided by this. For equal time, give a step's time over that of `continued`.",
    )


class Decoding(Section):
    beam: int = Field(4, ge=1, le=64, description="Beam size.")
    length_penalty: float = Field(0.6, ge=0, le=4, description="A hypothesis scores log p / length ** this.")
    decoder: Literal["ctranslate2", "torch"] = Field("ctranslate2", description="The beam search. ConvT takes torch.")
    precision: Literal["int8", "bfloat16", "float32"] = Field(
        "int8", description="float32 takes the place of one that the decoder lacks. For ConvT, int8 means bfloat16."
    )


class Cluster(Section):
    nodes: int = Field(1, ge=1, description="Nodes that one model trains on.")
    gpus: float | None = Field(
        None, ge=0, description="Its GPUs on each node, or its share of one. Unset, one for each rank if there are any."
    )
    ranks: int | None = Field(None, ge=1, description="Its ranks on each node. Unset, one for each GPU, or one.")
    cpus: int | None = Field(None, ge=1, description="Cores for each rank. Unset, its share of a node's, up to 4.")
    precision: Literal["auto", "bf16", "fp32"] = Field("auto", description="auto is bf16 where it is native.")
    zero: int = Field(0, ge=0, le=3, description="The ZeRO stage.")
    offload: bool = Field(False, description="Keep the optimiser, and at stage 3 the weights, in main memory.")
    accumulation: int = Field(1, ge=1, description="The parts in which a rank works through its share of a batch.")

    @property
    def ranks_per_node(self) -> int:
        return self.ranks or max(1, int(self.gpus or 0))

    @model_validator(mode="after")
    def _possible(self) -> Self:
        shared = self.gpus is not None and self.gpus < 1 and self.nodes * self.ranks_per_node == 1
        if self.gpus and self.gpus != self.ranks_per_node and not shared:
            raise ValueError("each rank takes one whole GPU, and only a model of one rank a share; check cluster.gpus")
        if self.offload and not self.zero:
            raise ValueError("cluster.offload is a part of ZeRO; set cluster.zero to 1, 2 or 3")
        return self


class Tracking(Section):
    experiment: str = Field("sturdymt", min_length=1, description="The MLflow experiment.")
    send_text: bool = Field(False, description="Send sample sentences from your own corpus to a tracking server.")


class Config(Section):
    data: Data
    direction: str = Field(description="Source and target language, as `de-en`.")
    seed: Seed = Field(description="The seed of initial weights, batch order, dropout and training noise.")
    model: ModelConfig
    segmentation: Segmentation
    method: Method
    noise: Noise
    corpus: NoiseCorpus = NoiseCorpus(name="learner", source="learner")
    editor: EditorConfig = EditorConfig()
    train: Train
    finetune: Finetune
    decoding: Decoding = Decoding()
    evaluation: Evaluation
    cluster: Cluster = Cluster()
    tracking: Tracking = Tracking()

    @field_validator("segmentation")
    @classmethod
    def _the_model_can_decide(cls, segmentation: Segmentation, known: ValidationInfo) -> Segmentation:
        own = {"convt": "char", "hf": "hf"}.get(known.data["model"].architecture if "model" in known.data else "")
        if segmentation.name == "hf" != own:
            raise ValueError("only model=hf:NAME has the segmentation hf")
        return segmentation.model_copy(update={"name": own}) if own else segmentation

    @field_validator("finetune", mode="before")
    @classmethod
    def _half_as_long(cls, values: Any, known: ValidationInfo) -> Any:
        if isinstance(values, dict) and values.get("steps") is None and "train" in known.data:
            return values | {"steps": max(1, known.data["train"].steps // 2)}
        return values

    @field_validator("direction")
    @classmethod
    def _two_languages(cls, direction: str) -> str:
        try:
            return "-".join(two_languages(direction))
        except UserError:
            raise ValueError("write two different language codes, as in direction=de-en") from None

    @model_validator(mode="after")
    def _muon_needs_whole_matrices(self) -> Self:
        if self.train.optimizer == "muon" and self.cluster.zero and self.steps:
            raise ValueError("ZeRO flattens the matrices that Muon needs; set cluster.zero=0 or train.optimizer=adam")
        return self

    @model_validator(mode="after")
    def _architecture_suits(self) -> Self:
        architecture, method = self.model.architecture, self.method
        unable = {"convs2s": ("cd", "dcd"), "convt": ("editing",), "hf": ("dcd", "editing")}.get(architecture, ())
        if method.target.startswith(tuple(f"sturdymt_models.objectives.{name}." for name in unable)):
            raise ValueError(f"{method.name} cannot train a {architecture} model; choose another model or method")
        if self.model.pretrained and not (method.finetunes or method.name == "baseline"):
            raise ValueError(
                f"{method.name} trains from scratch, and a hf model is trained already; use ft or continued"
            )
        if self.data.targets == "model" and not self.model.pretrained:
            raise ValueError("data.targets=model needs a trained model; give model=hf:NAME")
        return self

    @model_validator(mode="after")
    def _unseen_needs_a_split(self) -> Self:
        check_whole_list(self.noise, self.evaluation)
        return self

    @property
    def source(self) -> str:
        return self.direction.split("-")[0]

    @property
    def target(self) -> str:
        return self.direction.split("-")[1]

    @property
    def learns_noise(self) -> bool:
        """Whether this is a noise model. Then `data` repeats `corpus`, and the direction is clean-noisy."""
        return self.method.name in LEARNED_KINDS

    @property
    def corrects(self) -> bool:
        return (self.source, self.target) == (NOISY, CLEAN)

    @property
    def noised_side(self) -> str:
        """Where training noise is made from."""
        return self.target if self.corrects else self.source

    def language(self, side: str) -> str:
        return self.corpus.lang if side in (CLEAN, NOISY) else side

    @property
    def learned_kinds(self) -> list[str]:
        """Those with which this model is trained or scored."""
        kinds = {*self.evaluation.kinds, self.evaluation.dev_kind, *[self.noise.kind] * self.method.noisy}
        return [] if self.learns_noise else [kind for kind in LEARNED_KINDS if kind in kinds]

    @property
    def training_plugins(self) -> list[str]:
        """The classes that training runs, which can be a user's."""
        return [self.method.target, *own_kinds(self.noise.kind) * self.method.noisy]

    @property
    def plugins(self) -> list[str]:
        scoring = self.evaluation
        kinds = (target for kind in (*scoring.kinds, scoring.dev_kind) for target in own_kinds(kind))
        return [*self.training_plugins, *kinds, *(str(metric["_target_"]) for metric in scoring.metrics.values())]

    @property
    def is_own(self) -> bool:
        """Whether the sentences that a run shows can be from the user's files, which may be private."""
        return self.corpus.is_own if self.learns_noise else self.data.is_own

    @property
    def steps(self) -> int:
        """0 for a noise model that only counts, and for a pretrained baseline."""
        counts = self.learns_noise and self.method.name not in NEURAL_KINDS
        return 0 if counts or (self.model.pretrained and not self.method.finetunes) else self.phase.steps

    @property
    def phase(self) -> Phase:
        if not self.method.finetunes:
            return self.train
        return self.finetune.model_copy(update={"steps": max(1, round(self.finetune.steps / self.finetune.cost))})
