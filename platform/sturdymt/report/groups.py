"""Results as tables hold them: repeats over seeds make a recipe, and recipes that are compared make a group."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import TypeVar

from sturdymt.config.schema import Config
from sturdymt.config.settings import Settings
from sturdymt.data.conditions import CLEAN, Condition
from sturdymt.data.real_sets import RealSet
from sturdymt.evaluation.bootstrap import Statistics, resample
from sturdymt.evaluation.column import Verdict, judge
from sturdymt.evaluation.metrics import MEAN, MEASURES, Measure
from sturdymt.evaluation.real import real_measures
from sturdymt.files import digest
from sturdymt.report.results import Result
from sturdymt.trial.folder import Trial, scope
from sturdymt_models.noise.mixtures import needs_list

BASELINE, CONTINUED, REPEATED = "baseline", "continued", "repeated"
MOST_IN_ORDER = 24  # a longer table starts with the controls, and goes on from the best on noisy dev

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Recipe:
    results: list[Result]  # one for each seed
    cut_short: bool = False  # another of its seeds failed or was stopped, so these are its lucky ones

    @property
    def trial(self) -> Trial:
        return self.results[0].trial

    @property
    def method(self) -> str:
        return self.trial.config.method.name

    @cached_property
    def settings(self) -> Settings:
        return _settings(self.trial)

    @cached_property
    def dev_bleu(self) -> float:
        """On noisy dev text. Every choice in a report reads this, and nothing else."""
        return fmean(r.trial.grid.score(r.trial.grid.noisy_dev).bleu for r in self.results)


@dataclass(eq=False)
class Group:
    corpus: str
    recipes: list[Recipe]
    part: str = ""  # what sets it apart, if the corpus has several groups
    _verdicts: dict[object, dict[Recipe, Verdict]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.corpus}, {self.part}" if self.part else self.corpus

    def label(self, recipe: Recipe) -> str:
        shown = {key: setting_text(value) for key, value in recipe.settings.items() if key not in self._common}
        if len({each.settings["corpus"] for each in self.recipes if "corpus" in each.settings}) == 1:
            shown.pop("corpus", None)
        return replace(recipe.trial, chosen=shown).label

    def conditions(self, split: str, kind: str | None = None) -> list[Condition]:
        """Clean text, then the rates of one kind or of all."""
        conditions = self.recipes[0].trial.data.conditions
        return [c for c in conditions if c.split == split and (kind is None or c.noise in (CLEAN, kind))]

    def kinds(self, split: str = "test") -> list[str]:
        return list(dict.fromkeys(c.noise for c in self.conditions(split) if c.noise != CLEAN))

    @property
    def saw_errors(self) -> bool:
        """Whether any of its models trained on the error list, without which no error is a seen one."""
        return any(r.trial.config.method.noisy and needs_list(r.trial.config.noise.kind) for r in self.recipes)

    def verdicts(self, condition: Condition, metric: str = "bleu") -> dict[Recipe, Verdict]:
        key = condition.split, condition.noise, condition.rate, metric
        if metric not in MEASURES:
            return self._judged(key, MEAN, lambda trial: trial.own.statistics(metric, condition))
        return self._judged(key, MEASURES[metric], lambda trial: trial.grid.statistics(condition))

    @property
    def real_sets(self) -> list[RealSet]:
        return self.recipes[0].trial.data.real

    def real_verdicts(self, real: RealSet, metric: str) -> dict[Recipe, Verdict]:
        return self._judged((real.name, metric), real_measures()[metric], lambda t: t.real.statistics(real, metric))

    def _judged(self, key: object, measure: Measure, read: Callable[[Trial], Statistics]) -> dict[Recipe, Verdict]:
        if key not in self._verdicts:
            statistics = [
                {r.trial.config.seed: read(r.trial)[:, measure.columns] for r in recipe.results}
                for recipe in self.recipes
            ]
            places = {recipe: place for place, recipe in enumerate(self.recipes)}
            controls = [{name: places[other] for name, other in own.items()} for own in self.controls.values()]
            self._verdicts[key] = dict(zip(self.recipes, judge(resample(statistics, measure), controls), strict=True))
        return self._verdicts[key]

    @cached_property
    def controls(self) -> dict[Recipe, dict[str, Recipe]]:
        """Each recipe's own baseline, and the `continued` that took the same steps from that baseline.

        One that had noise from its first step has the `repeated` with the same network and steps.
        """
        holder: dict[Trial | None, Recipe] = {r.trial: recipe for recipe in self.recipes for r in recipe.results}
        starts = {
            recipe: next((holder[r.trial.baseline] for r in recipe.results if r.trial.baseline in holder), None)
            for recipe in self.recipes
        }
        paths = {recipe: (start, _schedule(recipe.trial.config)) for recipe, start in starts.items() if start}
        continued = {path: recipe for recipe, path in paths.items() if recipe.method == CONTINUED}
        controls: dict[Recipe, dict[str, Recipe]] = {recipe: {} for recipe in self.recipes}
        for recipe, path in paths.items():
            controls[recipe][BASELINE] = path[0]
            if recipe.method != CONTINUED and path in continued:
                controls[recipe][CONTINUED] = continued[path]
        repeated = {_from_scratch(recipe): recipe for recipe in self.recipes if recipe.method == REPEATED}
        for recipe in self.recipes:
            if recipe.trial.config.method.noisy and not starts[recipe] and _from_scratch(recipe) in repeated:
                controls[recipe][REPEATED] = repeated[_from_scratch(recipe)]
        return controls

    @cached_property
    def _common(self) -> set[str]:
        """The settings that the title stands for."""
        first, *others = (recipe.settings for recipe in self.recipes)
        common = {key for key, value in first.items() if all(other.get(key) == value for other in others)}
        # ConvT reads characters without being told to, so it lacks the setting that the others share.
        presets = {recipe.settings["segmentation"] for recipe in self.recipes if "segmentation" in recipe.settings}
        if len(presets) == len({recipe.trial.config.segmentation.name for recipe in self.recipes}) == 1:
            common.add("segmentation")
        return common if self.part else set()


@dataclass(frozen=True)
class Corpus:
    """All that was scored on one corpus and direction."""

    title: str
    groups: list[Group]  # each recipe is in one of them
    baselines: Group | None  # side by side, if there are several

    @property
    def recipes(self) -> list[Recipe]:
        return [recipe for group in self.groups for recipe in group.recipes]


def corpora(results: list[Result]) -> list[Corpus]:
    found, stopped = [], {_recipe_key(result) for result in results if not result.scores}
    for title, scored in grouped((r for r in results if r.scores), lambda r: corpus_title(r.trial.config)).items():
        recipes = [Recipe(each, key in stopped) for key, each in grouped(scored, _recipe_key).items()]
        if len(recipes) > MOST_IN_ORDER:
            recipes.sort(key=lambda r: (bool(r.trial.baseline), r.method != CONTINUED, -r.dev_bleu))
        baselines = [recipe for recipe in recipes if not recipe.trial.baseline]
        parts = grouped(recipes, lambda recipe: recipe.trial.config.segmentation.name)
        groups = [Group(title, recipes)]
        if len(parts) > 1 and len(baselines) < len(recipes):
            groups = [Group(title, part, f"{name} source") for name, part in parts.items()]
        found.append(Corpus(title, groups, Group(title, baselines, "baselines") if len(baselines) > 1 else None))
    return found


def corpus_title(config: Config) -> str:
    return f"{config.data.name} (synthetic) {config.direction}" if config.data.source == "demo" else scope(config)


def best_on_dev(recipes: list[Recipe]) -> Recipe:
    """One that was cut short gives way to the best of its kind that was not."""
    top = max(recipes, key=lambda recipe: recipe.dev_bleu)
    kind = top.trial.config.method.finetunes, top.trial.config.method.noisy
    whole = [recipe for recipe in recipes if not recipe.cut_short]
    rivalled = any((r.trial.config.method.finetunes, r.trial.config.method.noisy) == kind for r in whole)
    return max(whole, key=lambda recipe: recipe.dev_bleu) if top.cut_short and rivalled else top


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def setting_text(value: object) -> str:
    """A search draws values with 17 digits. results.csv keeps them all."""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _recipe_key(result: Result) -> str:
    config = result.trial.config
    return digest([corpus_title(config), config.method.name, _settings(result.trial)])


def _settings(trial: Trial) -> Settings:
    return {key: value for key, value in trial.chosen.items() if key != "seed"}


def _from_scratch(recipe: Recipe) -> str:
    return recipe.trial.config.model_dump_json(include={"model", "segmentation", "train"})


def _schedule(config: Config) -> str:
    return config.finetune.model_dump_json(exclude={"cost", *config.finetune.ignored})
