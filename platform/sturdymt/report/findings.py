"""The report's few sentences of prose. Whatever they call best was chosen on noisy dev scores."""

from collections.abc import Iterator

from sturdymt.data.conditions import Condition
from sturdymt.report.groups import BASELINE, Corpus, Group, Recipe, best_on_dev, grouped
from sturdymt.report.tables import SEEN, UNSEEN, condition_text, evidence_text

MOST_NAMED = 5


def summary(group: Group) -> Iterator[str]:
    best, kinds = best_on_dev(group.recipes), group.kinds()
    start, (clean, *_) = group.controls[best].get(BASELINE, best), group.conditions("test")
    first = f"On clean test text, {group.label(start)} scores {group.verdicts(clean)[start].mean:.1f} BLEU"
    if "test_translated_by_model" in best.trial.data.corpus.summary:
        yield (
            "The references are the starting model's own translations of the clean text. So the scores say how near "
            "a model stays to those, and not how good it is."
        )
    if not kinds:
        yield f"{first}."
        return
    (dev_kind,) = group.kinds("dev")
    noisy = group.conditions("test", dev_kind if dev_kind in kinds else kinds[0])[-1]
    yield f"{first}. With {condition_text(noisy)}, it scores {group.verdicts(noisy)[start].mean:.1f}."
    if len(group.recipes) > 1:
        yield _leader(group)
    if best is not start:
        yield f"With {condition_text(noisy)}, {group.label(best)} {_outcome(group, best, noisy)}."
        if noisy.noise == SEEN and UNSEEN in kinds and group.saw_errors:
            unseen = group.conditions("test", UNSEEN)[-1]
            yield f"On errors that were kept out of training, it {_outcome(group, best, unseen)}."


def best_settings(corpus: Corpus) -> Iterator[str]:
    for group in corpus.groups:
        for method, recipes in grouped(group.recipes, lambda recipe: recipe.method).items():
            if len(recipes) > 1:
                best = best_on_dev(recipes)
                yield (
                    f"{group.title}: of {len(recipes)} settings of {method}, the best has a noisy dev BLEU of "
                    f"{best.dev_bleu:.1f}, for {group.label(best)}.{_caveat(group, recipes)}"
                )


def _leader(group: Group) -> str:
    best, verdicts = best_on_dev(group.recipes), group.verdicts(group.conditions("dev")[-1])
    if caveat := _caveat(group, group.recipes):
        return f"On noisy dev text the best is {group.label(best)}.{caveat}"
    close = [group.label(recipe) for recipe, verdict in verdicts.items() if verdict.among_best and recipe is not best]
    names = ", ".join(close) if len(close) <= MOST_NAMED else f"{len(close)} others"
    lead = f"though not significantly ahead of {names}" if close else "significantly ahead of all others"
    return f"On noisy dev text the best is {group.label(best)}, {lead}."


def _caveat(group: Group, recipes: list[Recipe]) -> str:
    best, top = best_on_dev(recipes), max(recipes, key=lambda recipe: recipe.dev_bleu)
    if best.cut_short:
        return " It did not finish on every seed, so its score may be a lucky one."
    return "" if top is best else f" {group.label(top)} has {top.dev_bleu:.1f}, but did not finish on every seed."


def _outcome(group: Group, recipe: Recipe, condition: Condition) -> str:
    verdict = group.verdicts(condition)[recipe]
    name, gain = list(verdict.over.items())[-1]  # the stricter control
    size = f"{abs(gain.difference.delta):.1f} {'more' if gain.difference.delta >= 0 else 'less'} than {name}"
    doubt = "" if gain.significant else ", which could be chance"
    return f"scores {verdict.mean:.1f} on test: {size}{doubt} ({evidence_text(gain)})"
