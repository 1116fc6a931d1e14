"""A trial: the settings and data of one model, and the folder that holds what is done of it."""

from dataclasses import dataclass, field
from pathlib import Path

from sturdymt.config.schema import Config
from sturdymt.config.settings import Settings
from sturdymt.data.stages import ModelData
from sturdymt.evaluation.generation import Generation
from sturdymt.evaluation.grid import Grid
from sturdymt.evaluation.own_metrics import OwnScores
from sturdymt.evaluation.real import RealScores
from sturdymt.files import read_record
from sturdymt.inference.card import model_files

FORMAT = 1
RECORD = "trial.json"


@dataclass(eq=False)
class Trial:
    key: str
    root: Path  # the folder that holds `data`
    home: Path  # the folder that holds `runs`: the same one, except on a cluster's workers
    config: Config
    data: ModelData
    baseline: "Trial | None"
    chosen: Settings = field(default_factory=dict)  # the swept settings that tell it from the others
    trained_first: bool = False  # a noise model that others' data came from, in a plan before this one
    metric_keys: dict[str, str] = field(default_factory=dict)

    @property
    def path(self) -> Path:
        config = self.config
        return Path(
            "runs",
            f"{config.method.name}-{config.corpus.source if config.learns_noise else config.direction}-{self.key}",
        )

    @property
    def folder(self) -> Path:
        return self.home / self.path

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def grid(self) -> Grid:
        return Grid(self.root, self.config, self.data, self.folder)

    @property
    def real(self) -> RealScores:
        return RealScores(self.root, self.config, self.data, self.folder)

    @property
    def own(self) -> OwnScores:
        return OwnScores(self.root, self.config, self.grid, self.folder, self.metric_keys)

    @property
    def generation(self) -> Generation:
        return Generation(self.root, self.config, self.data, self.folder)

    @property
    def label(self) -> str:
        return _label(self.config, self.chosen)

    @property
    def name(self) -> str:
        return trial_name(self.config, self.chosen)

    @property
    def trained(self) -> bool:
        return all((self.model / name).exists() for name in model_files(self.config))

    @property
    def done(self) -> bool:
        return self.trained and not any(part.missing() for part in (self.grid, self.real, self.own, self.generation))

    @property
    def identity(self) -> str:
        """Kept through interruptions, and new when the model is trained anew. It finds the model's MLflow run."""
        return read_identity(self.folder)

    @property
    def origin(self) -> str | None:
        """The identity of the baseline as it is now. A model that came from another is out of date."""
        return self.baseline.identity if self.baseline else None

    @property
    def outdated(self) -> bool:
        """Whether the folder holds work that must not be used: a model with parts missing, or another baseline's."""
        if not (self.folder / RECORD).exists():
            return self.folder.exists()
        if not self.trained and (self.model.exists() or (self.folder / "scores").exists()):
            return True
        return read_record(self.folder / RECORD, FORMAT)["baseline"] != self.origin


def read_identity(folder: Path) -> str:
    return read_record(folder / RECORD, FORMAT)["identity"]


def trial_name(config: Config, chosen: Settings) -> str:
    return f"{_label(config, chosen)} ({scope(config)})"


def scope(config: Config) -> str:
    return config.data.name if config.learns_noise else f"{config.data.name} {config.direction}"


def _label(config: Config, chosen: Settings) -> str:
    """A model's name within a table of one corpus and direction."""
    hidden = ("method", "corpus") if config.learns_noise else ("method", "data", "direction")
    shown = {key: value for key, value in chosen.items() if key not in hidden}
    return " ".join([config.method.name, *(f"{key.removeprefix('method.')}={value}" for key, value in shown.items())])
