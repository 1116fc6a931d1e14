"""From a sweep's points to its graph: each distinct model once, and each baseline before what starts from it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sturdymt.config.schema import Config
from sturdymt.config.settings import Settings
from sturdymt.config.sweeps import Sweep
from sturdymt.data.downloads import without_downloads
from sturdymt.data.noisers import own_noise_model
from sturdymt.data.sources import check_languages
from sturdymt.data.stages import ModelData, model_data
from sturdymt.data.store import NotMade, Store
from sturdymt.evaluation.own_metrics import metric_keys
from sturdymt.files import digest
from sturdymt.sweep.keys import data_settings, training_settings
from sturdymt.trial.folder import Trial, trial_name
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError
from sturdymt_models.noise.spelling import language


@dataclass(eq=False)
class Node:
    """A model as its settings describe it, before any data is read."""

    config: Config
    baseline: "Node | None"
    chosen: Settings = field(default_factory=dict)
    generators: dict[str, "Node"] = field(default_factory=dict)  # the noise models that its data comes from, by kind

    @property
    def name(self) -> str:
        return trial_name(self.config, self.chosen)


def graph(workspace: Workspace, sweep: Sweep) -> list[Node]:
    nodes: dict[str, Node] = {}

    def add(config: Config, above: str | None, chosen: Settings, generators: dict[str, str]) -> str:
        trains_on = generators.get(config.noise.kind) if config.method.noisy else None
        key = digest([training_settings(workspace.root, config), data_settings(config), above, trains_on])
        own = {kind: nodes[generators[kind]] for kind in config.learned_kinds if kind in generators}
        node = nodes.setdefault(key, Node(config, nodes[above] if above else None, chosen, own))
        if node.generators != own:
            raise UserError(
                f"{node.name} would be scored on the noise of several models. Give evaluation.kinds one corpus."
            )
        node.chosen = agreed(node.chosen, chosen)
        return key

    for point in sweep.points:
        needs = {
            kind: add(own.config, None, own.chosen, {})
            for kind, own in point.generators.items()
            if not own_noise_model(workspace.root, point.config, kind)
        }
        baseline = add(point.baseline, None, point.chosen_for_baseline, needs) if point.baseline else None
        add(point.config, baseline, point.chosen, needs)
    for node in nodes.values():
        check_languages(node.config)
        for own in node.generators.values():
            if language(learnt := own.config.corpus.lang) != language(lang := node.config.language(node.config.source)):
                raise UserError(
                    f"{own.name} would learn noise in {learnt}, and the source is in {lang}. "
                    "Choose another corpus= or direction=, or set corpus.lang."
                )
    name, count = Counter(node.name for node in nodes.values()).most_common(1)[0]
    if count > 1:
        needed = any(own.name == name for own in generators([*nodes.values()]))
        fix = "Repeat its settings with generator. before them" if needed else "Give each preset a `name` of its own"
        if len({node.config.finetune.cost for node in nodes.values() if node.name == name}) > 1:
            fix = "Give finetune.cost one value"
        raise UserError(f"{count} different models would be called {name}. {fix}.")
    return list(nodes.values())


def generators(nodes: list[Node]) -> list[Node]:
    """The noise models that must be trained before the others' data can be made."""
    return [*dict.fromkeys(own for node in nodes for own in node.generators.values())]


def make_trials(store: Store, nodes: list[Node]) -> list[Trial]:
    """Make the data, and key each model by the content of what it trains on."""
    made: dict[Node, Trial] = {}
    trials: dict[str, Trial] = {}
    scoring: dict[object, list[str]] = {}
    for node in nodes:
        trial = _trial(store, node, made)
        # A table has one set of test texts, and so has a model's run.
        texts = [trial.grid.name(condition) for condition in trial.data.conditions]
        texts += map(trial.real.name, trial.data.real)
        for scope in (trial.key, (node.config.data.name, node.config.direction)):
            if scoring.setdefault(scope, texts) != texts:
                raise UserError(
                    f"{node.name} would be scored on other text than a model that it shares a table or a run with. "
                    "Run each test set or error list as a sweep of its own, with --name."
                )
        made[node] = trial = trials.setdefault(trial.key, trial)
        trial.chosen = agreed(trial.chosen, node.chosen)
    for own in generators(nodes):
        made[own].trained_first = True
    return list(trials.values())


def cached(workspace: Workspace, nodes: list[Node]) -> Iterator[bool]:
    """Whether each model is trained already. Nothing is made, and data that is not at hand is no error."""
    store = Store(workspace.root, None)
    made: dict[Node, Trial] = {}
    for node in nodes:
        # Without a prepared corpus nothing is cached, and looking further would hash all its raw text.
        trains_on = node.generators.get(node.config.noise.kind) if node.config.method.noisy else None
        ready = {node.baseline, trains_on} <= {None, *made}
        if ready and any(workspace.root.glob(f"data/corpus/{node.config.data.source}-*")):
            with without_downloads(), suppress(NotMade, UserError):
                made[node] = _trial(store, node, made, scored=False)
        if node in made and (not made[node].trained or made[node].outdated):
            del made[node]
        yield node in made


def _trial(store: Store, node: Node, made: dict[Node, Trial], scored: bool = True) -> Trial:
    baseline = made[node.baseline] if node.baseline else None
    trained = {kind: made[own].model for kind, own in node.generators.items() if own in made}
    return keyed_trial(store.root, node.config, model_data(store, node.config, scored, trained), baseline, node.chosen)


def keyed_trial(root: Path, config: Config, data: ModelData, baseline: Trial | None, chosen: Settings) -> Trial:
    key = digest([training_settings(root, config), data.training_inputs(config), baseline and baseline.key])
    return Trial(key, root, root, config, data, baseline, chosen, metric_keys=metric_keys(root, config))


def agreed(first: Settings, second: Settings) -> Settings:
    """A setting on which two points differ, and yet give one model, says nothing about that model."""
    return {key: value for key, value in first.items() if key in second and second[key] == value}
