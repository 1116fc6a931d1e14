"""From a sweep's grids to the config of each model."""

from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path

from sturdymt.config.compose import NOT_FOR_NOISE_MODELS, make_config
from sturdymt.config.schema import Config
from sturdymt.config.settings import GENERATOR, Grid, Settings, layer
from sturdymt_models.errors import UserError
from sturdymt_models.noise.kinds import LEARNED_KINDS, NEURAL_KINDS

MAX_POINTS = 10_000

# These make no new model, so two values of one would be two names for the same run.
_SHARED = (
    "evaluation.",
    "decoding.",
    "tracking.",
    "data.dev",
    "data.test",
    "data.name",
    "train.checkpoint_every",
    "corpus.dev",
    "corpus.test",
    "corpus.name",
)
OF_NOISE_MODELS = ("corpus", "editor", GENERATOR)
_ALSO_IN_TESTS = ("noise.protect", "noise.whole_list")


@dataclass(frozen=True)
class Point:
    """One model of a sweep. A fine-tuned one comes with the baseline that it starts from."""

    config: Config
    baseline: Config | None
    chosen: Settings  # its values of the swept settings
    generators: dict[str, "Point"]  # the noise models that it is trained or scored with, by kind

    @property
    def chosen_for_baseline(self) -> Settings:
        assert self.baseline
        return _affecting(self.baseline, _without_method(self.chosen))


@dataclass(frozen=True)
class Cell:
    """A place in the grid. It is one model, or one for each draw of a search."""

    settings: Settings
    chosen: Settings

    def point(self, presets: Path, drawn: Settings) -> Point:
        merged = layer(self.settings, drawn)
        config = make_config(merged, presets)
        baseline = make_config(_without_method(merged), presets) if config.method.finetunes else None
        chosen = self.chosen | drawn
        unsharded = {"cluster.zero": 0, "cluster.offload": False}  # Muon needs that, and the model is small
        own = Cell(_for_generator(merged | unsharded, "cluster", "tracking."), _for_generator(chosen))
        generators = {kind: own.point(presets, {"method": kind}) for kind in config.learned_kinds}
        return Point(config, baseline, _affecting(config, chosen), generators)


def cells(settings: Settings, grids: list[Grid], draws: int = 1) -> list[Cell]:
    """Every combination within each grid. A setting is swept if it is not the same in all of them."""
    for key, values in (axis for grid in grids for axis in grid.items()):
        if not values:
            raise UserError(f"The grid has no value for {key}. List at least one.")
    swept = {key for grid in grids for key in grid if len(grid[key]) > 1 or any(g.get(key) != grid[key] for g in grids)}
    # Each direction has tables of its own, so it can have its own real test sets.
    swept -= {"evaluation.real"} if all(len(grid.get("evaluation.real", ())) < 2 for grid in grids) else set()
    # A case's cost only evens out the time, so it names no model.
    swept -= {"finetune.cost"} if all(len(grid.get("finetune.cost", ())) < 2 for grid in grids) else set()
    check_swept(swept)
    if (size := draws * sum(prod(map(len, grid.values())) for grid in grids)) > MAX_POINTS:
        raise UserError(f"The grid has {size:,} points, and the limit is {MAX_POINTS:,}. Split it into several sweeps.")
    combinations = (dict(zip(grid, values, strict=True)) for grid in grids for values in product(*grid.values()))
    return [Cell(layer(settings, each), {key: each[key] for key in each if key in swept}) for each in combinations]


def check_swept(keys: set[str]) -> None:
    for key in sorted(keys):
        if key != "cluster.precision" and key.startswith((*_SHARED, "cluster")):
            raise UserError(f"{key} makes no new model, so it cannot be swept. Give it one value.")
        if key in _ALSO_IN_TESTS:
            raise UserError(f"{key} changes the test sets too. Run each value as a sweep of its own, with --name.")


def _affecting(config: Config, chosen: Settings) -> Settings:
    method = config.method
    used = {"finetune.": method.finetunes, "noise": method.noisy}
    used |= {"method.alpha": method.alpha is not None, "method.beta": method.beta is not None}
    used |= dict.fromkeys(OF_NOISE_MODELS, config.learns_noise or (method.noisy and config.noise.kind in LEARNED_KINDS))
    if config.learns_noise:
        unused = [f"editor.{name}" for name in config.editor.unused_by(method.name)]
        unused += [] if method.name in NEURAL_KINDS else ["train.", "model", "segmentation"]
        used |= dict.fromkeys([*NOT_FOR_NOISE_MODELS, *unused], False)
    ignored = tuple(prefix for prefix in used if not used[prefix])
    return {key: value for key, value in chosen.items() if not key.startswith(ignored)}


def _for_generator(settings: Settings, *shared: str) -> Settings:
    own = {key.removeprefix(GENERATOR): value for key, value in settings.items() if key.startswith(GENERATOR)}
    return layer({key: value for key, value in settings.items() if key.startswith(("corpus", "editor", *shared))}, own)


def _without_method(settings: Settings) -> Settings:
    return {key: value for key, value in settings.items() if not key.startswith("method")}
