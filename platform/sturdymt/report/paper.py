"""The published scores of paper 1 (Passban, Saladi and Liu, Tables 2 to 5), beside ours."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from sturdymt.report.blocks import Block, Cell, Table, percent
from sturdymt.report.groups import BASELINE, Corpus, Group, Recipe
from sturdymt.report.tables import SEEN
from sturdymt.trial.plan import Plan

SWEEP, DATA = "paper1", "wmt14"
RATES = (0, 0.05, 0.1, 0.2, 0.3)
# Test BLEU at those rates of natural noise, by direction, source segmentation or architecture, and method.
PUBLISHED = {
    ("en-de", "word", BASELINE): (28.48, 22.21, 17.05, 10.28, 5.99),
    ("en-de", "word", "ft"): (29.21, 27.15, 25.32, 21.93, 17.79),
    ("en-de", "word", "taft"): (29.47, 27.33, 25.35, 21.33, 17.29),
    ("en-de", "word", "cd"): (29.03, 27.02, 25.00, 20.70, 16.75),
    ("en-de", "word", "dcd"): (29.48, 27.52, 25.65, 21.68, 17.76),
    ("de-en", "word", BASELINE): (25.94, 23.28, 20.32, 15.79, 12.00),
    ("de-en", "word", "ft"): (27.16, 26.96, 26.69, 26.16, 25.83),
    ("de-en", "word", "taft"): (27.00, 26.87, 26.84, 26.27, 26.08),
    ("de-en", "word", "cd"): (27.10, 26.83, 26.61, 26.04, 25.57),
    ("de-en", "word", "dcd"): (27.06, 26.86, 26.83, 26.13, 26.03),
    ("en-de", "bpe", BASELINE): (28.46, 24.82, 21.58, 15.98, 11.89),
    ("en-de", "bpe", "ft"): (28.80, 27.95, 27.01, 24.60, 21.84),
    ("en-de", "bpe", "taft"): (28.96, 28.03, 26.65, 24.02, 21.16),
    ("en-de", "bpe", "cd"): (29.49, 28.51, 27.68, 25.27, 22.63),
    ("en-de", "bpe", "dcd"): (28.91, 28.02, 26.89, 24.37, 21.47),
    ("de-en", "bpe", BASELINE): (28.04, 24.87, 21.61, 16.11, 11.48),
    ("de-en", "bpe", "ft"): (28.46, 28.40, 28.22, 27.83, 27.51),
    ("de-en", "bpe", "taft"): (28.73, 28.53, 28.51, 27.93, 27.63),
    ("de-en", "bpe", "cd"): (28.52, 28.42, 28.25, 27.84, 27.50),
    ("de-en", "bpe", "dcd"): (28.65, 28.49, 28.40, 27.98, 27.65),
    ("en-de", "char", BASELINE): (26.07, 24.23, 21.84, 18.37, 15.01),
    ("en-de", "convt", BASELINE): (25.46, 22.55, 20.13, 14.90, 11.29),
    ("en-de", "char", "ft"): (27.24, 26.50, 25.92, 24.51, 23.36),
    ("en-de", "char", "taft"): (27.11, 26.41, 25.56, 23.90, 22.14),
    ("en-de", "char", "cd"): (27.29, 26.50, 26.05, 24.71, 23.37),
    ("en-de", "char", "dcd"): (27.20, 26.73, 25.88, 24.58, 23.12),
    ("de-en", "char", BASELINE): (26.59, 25.01, 22.73, 19.42, 15.93),
    ("de-en", "convt", BASELINE): (27.08, 24.01, 21.39, 16.44, 11.59),
    ("de-en", "char", "ft"): (27.31, 27.14, 27.07, 26.83, 26.49),
    ("de-en", "char", "taft"): (27.64, 27.52, 27.32, 26.95, 26.53),
    ("de-en", "char", "cd"): (27.26, 27.15, 26.89, 26.78, 26.40),
    ("de-en", "char", "dcd"): (27.71, 27.52, 27.45, 27.06, 26.78),
}


def beside_the_paper(plan: Plan, corpora: list[Corpus]) -> Iterator[Block]:
    sweep_files = [Path(word).stem for word in shlex.split(plan.command)[2:3]]
    if SWEEP in (plan.name, *sweep_files):
        groups = [group for corpus in corpora for group in (corpus.baselines, *corpus.groups) if group]
        tables = [table for table in map(_table, groups) if table.rows]
        yield from tables
        if not tables:
            yield "The paper has scores for none of these models: it covers en-de and de-en."


def _table(group: Group) -> Table:
    ours = {condition.rate: group.verdicts(condition) for condition in group.conditions("test", SEEN)}
    rows = []
    for recipe in group.recipes:
        if published := _published(recipe):
            cells = [
                Cell(f"{ours[rate][recipe].mean:.2f}" if rate in ours else "–", aside=f"({theirs:.2f})")
                for rate, theirs in zip(RATES, published, strict=True)
            ]
            rows.append([Cell(group.label(recipe)), *cells])
    note = "In brackets: Passban, Saladi and Liu's scores on WMT14."
    if (data := group.recipes[0].trial.config.data.name) != DATA:
        note += f" Ours are on {data}, so the two are not comparable."
    title = f"{group.title}: test BLEU beside the paper's, {SEEN} noise"
    return Table(title, ["model", *map(percent, RATES)], rows, note)


def _published(recipe: Recipe) -> tuple[float, ...] | None:
    config = recipe.trial.config
    source = config.segmentation.name if config.model.architecture == "transformer" else config.model.architecture
    return PUBLISHED.get((config.direction, source, recipe.method))
