"""The tables of scores."""

from collections.abc import Iterator
from dataclasses import replace

from sturdymt.data.conditions import CLEAN, Condition
from sturdymt.evaluation.column import Gain, Verdict
from sturdymt.evaluation.metrics import MEASURES
from sturdymt.evaluation.real import real_measures
from sturdymt.evaluation.significance import LEVEL, p_statement
from sturdymt.report.blocks import Cell, Table, percent
from sturdymt.report.groups import BASELINE, CONTINUED, REPEATED, Group, Recipe

SEEN, UNSEEN = "natural", "natural-unseen"
MARKS = {BASELINE: "†", CONTINUED: "‡", REPEATED: "‡"}
LEGEND = (
    "Bold: not significantly worse than the best of its column. † differs from its baseline, ‡ from its continued "
    f"or repeated (paired bootstrap, p ≤ {LEVEL} after Holm's correction over the column)."
)


def method_tables(group: Group, split: str, metric: str) -> Iterator[Table]:
    """The paper's Tables 3 to 5, with the gains at the highest rate."""
    for kind in group.kinds(split) or [CLEAN]:
        table, last = _by_rate(group, split, kind, metric), group.conditions(split, kind)[-1]
        controls, verdicts = _controls(group), group.verdicts(last, metric).values()
        rows = [
            [*row, *(_gain(verdict.over.get(control)) for control in controls)]
            for row, verdict in zip(table.rows, verdicts, strict=True)
        ]
        header = [*table.header, *(f"over {control} ({_rate(last)})" for control in controls)]
        yield replace(table, header=header, rows=rows)


def baseline_tables(group: Group) -> Iterator[Table]:
    """The paper's Table 2."""
    for kind in group.kinds():
        table, conditions = _by_rate(group, "test", kind, "bleu"), group.conditions("test", kind)
        for recipe, row in zip(group.recipes, table.rows, strict=True):
            clean, *noisy = (group.verdicts(condition)[recipe].mean for condition in conditions)
            for place, score in enumerate(noisy if clean else [], start=2):
                row[place] = replace(row[place], aside=f"{row[place].aside} ({score / clean - 1:+z.0%})".strip())
        yield replace(table, note=f"In brackets: the change from clean text. {table.note}")


def gain_tables(group: Group) -> Iterator[Table]:
    """Intervals and p-values, on clean text and at each kind's highest rate."""
    ends = [group.conditions("test", kind)[-1] for kind in (CLEAN, *group.kinds())]
    controls = _controls(group)
    header = ["model", *(name for control in controls for name in (f"over {control}", "95% interval", "corrected p"))]
    for condition in ends if controls else []:
        rows = [
            [Cell(group.label(recipe)), *(cell for name in controls for cell in _evidence(verdict.over.get(name)))]
            for recipe, verdict in group.verdicts(condition).items()
            if verdict.over
        ]
        note = "The p-values are corrected for the number of comparisons in this table. The intervals are not."
        yield Table(f"{group.title}: gains in test BLEU, {condition_text(condition)}", header, rows, note)


def real_tables(group: Group, with_gains: bool = True) -> Iterator[Table]:
    """For each set of really noisy text: the scores, and their gains over the stricter control."""
    for real in group.real_sets:
        columns = {real_measures()[metric].label: group.real_verdicts(real, metric) for metric in real.measures}
        rows = [[Cell(group.label(r)), *(_cell(group, own[r]) for own in columns.values())] for r in group.recipes]
        notes = [f"{real.stored.summary['lines']:,} lines.", _note(group, [])]
        notes += ["These are only some of RoCS-MT's documents."] * real.name.startswith("rocs-mt")
        notes += ["Consistency needs no reference, and a constant output would maximise it."] * (
            "consistency" in columns
        )
        yield Table(f"{group.title}: {real.name}", ["model", *columns], rows, " ".join(notes), LEGEND)
        strict = [name for name in _controls(group) if name != BASELINE] or _controls(group)
        for control in strict if with_gains else ():
            gains = {recipe: [own[recipe].over.get(control) for own in columns.values()] for recipe in group.recipes}
            rows = [
                [Cell(group.label(recipe)), *(replace(_gain(gain), aside=f"({_span(gain)})") for gain in own if gain)]
                for recipe, own in gains.items()
                if all(own)
            ]
            title = f"{group.title}: gains over {control} on {real.name}"
            yield Table(title, ["model", *columns], rows, "In brackets: the 95% interval.")


def seen_and_unseen(group: Group) -> Iterator[Table]:
    if {SEEN, UNSEEN} <= {*group.kinds()}:
        ends = [group.conditions("test", kind)[-1] for kind in (SEEN, UNSEEN)]
        controls = _controls(group)[-1:]  # the stricter one
        rows = [
            [Cell(group.label(recipe))]
            + [_score(group, recipe, condition, "bleu") for condition in ends]
            + [_gain(group.verdicts(condition)[recipe].over.get(name)) for name in controls for condition in ends]
            for recipe in group.recipes
        ]
        gains = [f"{errors}, over {name}" for name in controls for errors in ("seen", "unseen")]
        title = f"{group.title}: test BLEU on seen and unseen errors, {_rate(ends[0])} noise"
        yield Table(title, ["model", "seen", "unseen", *gains], rows, _note(group, ends), LEGEND)


def condition_text(condition: Condition) -> str:
    return f"{percent(condition.rate)} {condition.noise} noise" if condition.rate else "clean text"


def evidence_text(gain: Gain) -> str:
    return f"95% interval {_span(gain)}, corrected {p_statement(gain.corrected_p)}"


def _by_rate(group: Group, split: str, kind: str, metric: str) -> Table:
    conditions = group.conditions(split, kind)
    rows = [
        [Cell(group.label(recipe)), *(_score(group, recipe, condition, metric) for condition in conditions)]
        for recipe in group.recipes
    ]
    label = MEASURES[metric].label if metric in MEASURES else metric
    title = f"{group.title}: {split} {label}, {'clean text' if kind == CLEAN else f'{kind} noise'}"
    return Table(title, ["model", *map(_rate, conditions)], rows, _note(group, conditions), LEGEND)


def _score(group: Group, recipe: Recipe, condition: Condition, metric: str) -> Cell:
    return _cell(group, group.verdicts(condition, metric)[recipe])


def _cell(group: Group, verdict: Verdict) -> Cell:
    return Cell(
        f"{verdict.mean:.1f}",
        bold=verdict.among_best and len(group.recipes) > 1,
        marks="".join(MARKS[name] for name, gain in verdict.over.items() if gain.significant),
        aside="" if verdict.spread is None else f"±{verdict.spread:.1f}",
        detail=_detail(verdict),
    )


def _detail(verdict: Verdict) -> str:
    gains = (f"{gain.difference.delta:+z.1f} over {name}: {evidence_text(gain)}" for name, gain in verdict.over.items())
    return "\n".join(["95% interval {:.1f} to {:.1f}".format(*verdict.interval), *gains])


def _gain(gain: Gain | None) -> Cell:
    return Cell(f"{gain.difference.delta:+z.1f}", detail=evidence_text(gain)) if gain else Cell("")


def _evidence(gain: Gain | None) -> list[Cell]:
    if not gain:
        return [Cell("")] * 3
    return [_gain(gain), Cell(_span(gain)), Cell(p_statement(gain.corrected_p).removeprefix("p ").removeprefix("= "))]


def _span(gain: Gain) -> str:
    return "{:+z.1f} to {:+z.1f}".format(*gain.difference.interval)


def _controls(group: Group) -> list[str]:
    return [name for name in MARKS if any(name in own for own in group.controls.values())]


def _rate(condition: Condition) -> str:
    return percent(condition.rate) if condition.rate else CLEAN


def _note(group: Group, conditions: list[Condition]) -> str:
    achieved = ", ".join(f"{c.achieved_rate:.1%}" for c in conditions if c.rate)
    notes = [f"Words really changed: {achieved}."] if achieved else []
    if conditions and f"{conditions[0].split}_translated_by_model" in group.recipes[0].trial.data.corpus.summary:
        notes.append("The references are the starting model's own translations.")
    most = max(len(recipe.results) for recipe in group.recipes)
    notes.append(f"Mean ± standard deviation over {most} seeds." if most > 1 else "One seed.")
    if fewer := [f"{group.label(r)} ({len(r.results)})" for r in group.recipes if len(r.results) < most]:
        notes.append(f"With fewer: {', '.join(fewer[:6])}{f' and {len(fewer) - 6} more' if fewer[6:] else ''}.")
    decoders = {(s.decoder, s.precision) for recipe in group.recipes for r in recipe.results for _, s in r.scores}
    if len(decoders) > 1:
        notes.append("The models were not all decoded alike.")
    return " ".join(notes)
