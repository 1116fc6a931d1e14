"""What the plots show."""

import math
from collections.abc import Iterator
from statistics import median

from sturdymt.data.conditions import Condition
from sturdymt.evaluation.column import Verdict
from sturdymt.report.blocks import Curves, Heatmap, Plot, Series, percent
from sturdymt.report.groups import Corpus, Group, Recipe, best_on_dev, grouped, setting_text
from sturdymt.report.tables import SEEN, UNSEEN, condition_text

MOST_CURVES = 8
MOST_TICKS = 10  # a setting with more numbers than this came from a search, and gets a true scale
TRAINING_RATE = "noise.rate"


def robustness(group: Group) -> Iterator[Plot]:
    shown, caption = group.recipes, "Bands are 95% intervals."
    if len(shown) > MOST_CURVES:
        candidates = _best_of_each_method(shown) if len({recipe.method for recipe in shown}) > 1 else shown
        leaders = sorted(candidates, key=lambda recipe: (bool(recipe.trial.baseline), -recipe.dev_bleu))[:MOST_CURVES]
        shown = [recipe for recipe in shown if recipe in leaders]
        caption += f" Of {len(group.recipes)} recipes, those that lead on noisy dev text are drawn."
    panels = []
    for kind in sorted(group.kinds(), key=lambda kind: (kind != SEEN, kind != UNSEEN)):
        conditions = group.conditions("test", kind)
        series = [
            Series(group.label(recipe), [_point(c.achieved_rate, group.verdicts(c)[recipe]) for c in conditions])
            for recipe in shown
        ]
        ticks = {c.rate: percent(c.rate) for c in conditions if len(conditions) <= MOST_TICKS or c.rate * 10 % 1 == 0}
        panels.append(Curves(f"{kind} noise", "words changed", "test BLEU", series, ticks, bands=True))
    if panels:
        yield Plot(f"{group.title}: BLEU against noise", panels, caption)


def swept_settings(corpus: Corpus) -> Iterator[Plot]:
    keys = dict.fromkeys(key for recipe in corpus.recipes for key in recipe.settings)
    for key in (key for key in keys if key not in ("method", "data", "direction")):
        if len(values := _places(corpus, key)) > 1:
            panels = [_setting(corpus, key, values, c) for c in reversed(corpus.groups[0].conditions("dev"))]
            caption = "Bars are 95% intervals."
            if any(series.others for series in panels[0].series):
                caption += " Other settings vary too: markers are the best on noisy dev, and dots the rest."
            if any(series.level for series in panels[0].series):
                caption += " A dashed line is a method that this setting does not affect."
            yield Plot(f"{corpus.title}: {key}", panels, caption)


def training_by_test_rate(group: Group) -> Iterator[Plot]:
    swept = [recipe for recipe in group.recipes if _number(recipe.settings.get(TRAINING_RATE)) is not None]
    for method, recipes in grouped(swept, lambda recipe: recipe.method).items():
        by_rate = grouped(recipes, lambda recipe: _number(recipe.settings[TRAINING_RATE]) or 0.0)
        best = {percent(rate): best_on_dev(by_rate[rate]) for rate in sorted(by_rate)}
        panels = []
        for kind in group.kinds() if 1 < len(best) <= MOST_TICKS else []:
            conditions = group.conditions("test", kind)
            rows = {rate: [group.verdicts(c)[recipe].mean for c in conditions] for rate, recipe in best.items()}
            columns = [percent(c.rate) for c in conditions]
            panels.append(Heatmap(f"test BLEU, {kind} noise", "test rate", "training rate", columns, rows))
        if panels:
            caption = "The darker a cell, the nearer it is to the highest of its column."
            yield Plot(f"{group.title}: {method}, training rate by test rate", panels, caption)


def _setting(corpus: Corpus, key: str, places: dict[str, float], condition: Condition) -> Curves:
    verdicts = {recipe: verdict for group in corpus.groups for recipe, verdict in group.verdicts(condition).items()}
    numbers = all(_number(value) is not None for value in places)
    searched = numbers and len(places) > MOST_TICKS
    series = []
    for method, recipes in grouped(corpus.recipes, lambda recipe: recipe.method).items():
        by_place = grouped((r for r in recipes if _value(r, key) in places), lambda r: places[_value(r, key)])
        if not by_place:
            series.append(Series(method, [_point(0, verdicts[best_on_dev(recipes)])], level=True))
            continue
        best = {x: best_on_dev(by_place[x]) for x in sorted(by_place)}
        others = [(x, verdicts[r].mean) for x, there in by_place.items() for r in there if r is not best[x]]
        points = [_point(x, verdicts[recipe]) for x, recipe in best.items()]
        series.append(Series(method, points, joined=numbers and not searched, others=others))
    # Values that were drawn on a log scale crowd at the low end of a linear one.
    low, high = min(places.values()), max(places.values())
    logarithmic = searched and low > 0 and median(places.values()) - low < (high - low) / 4
    ticks = {} if searched else {x: setting_text(_number(text) if numbers else text) for text, x in places.items()}
    return Curves(condition_text(condition), key, "dev BLEU", series, ticks, logarithmic)


def _places(corpus: Corpus, key: str) -> dict[str, float]:
    """Each value's x. A grid's are spaced evenly, which suits decades, and a zero among them."""
    values = list(dict.fromkeys(value for recipe in corpus.recipes if (value := _value(recipe, key))))
    numbers = {value: number for value in values if (number := _number(value)) is not None}
    if len(numbers) == len(values):
        if len(values) > MOST_TICKS:
            return numbers
        values.sort(key=numbers.__getitem__)
    return {value: place for place, value in enumerate(values)}


def _value(recipe: Recipe, key: str) -> str:
    """Empty if the setting does not affect it. ConvT brings its own segmentation, and stands among the others."""
    architecture = recipe.trial.config.model.architecture
    if key == "segmentation" and architecture != "transformer":
        return architecture
    return str(recipe.settings.get(key, ""))


def _best_of_each_method(recipes: list[Recipe]) -> list[Recipe]:
    return [best_on_dev(each) for each in grouped(recipes, lambda recipe: recipe.method).values()]


def _point(x: float, verdict: Verdict) -> tuple[float, float, float, float]:
    return x, verdict.mean, *verdict.interval


def _number(value: object) -> float | None:
    """From the command line, numbers arrive as text."""
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
