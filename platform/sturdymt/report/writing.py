"""The files of a report."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from sturdymt.files import write_lines, written_aside
from sturdymt.report.results import Result, write_csv
from sturdymt.report.tables import Table, score_tables
from sturdymt.storage import Storage
from sturdymt.trial.plan import Plan
from sturdymt.workspace import Workspace


def write_report(workspace: Workspace, plan: Plan, results: list[Result], storage: Storage | None) -> Path:
    """Into the workspace, and into the storage if there is one."""
    assert plan.name
    folder = workspace.report(plan.name)
    writers = {
        "results.csv": lambda path: write_csv(path, results),
        "tables.md": lambda path: write_lines(path, _markdown(plan, results)),
        "metrics.json": lambda path: write_lines(path, [_dvc_metrics(results)]),
    }
    for name, write in writers.items():
        with written_aside(folder / name) as aside:
            write(aside)
        if storage:
            storage.put(folder / name, folder.relative_to(workspace.root) / name)
    return folder


def _markdown(plan: Plan, results: list[Result]) -> Iterator[str]:
    yield from (f"# {_text(str(plan.name))}", "", *(f"    {line}" for line in plan.command.splitlines()))
    if failed := [result for result in results if result.error]:
        yield from _table(Table("Failed", ["model", "cause"], [[r.trial.name, str(r.error)] for r in failed]), "---")
    for split, metric in (("test", "bleu"), ("test", "chrf"), ("dev", "bleu")):
        for table in score_tables(results, split, metric):
            yield from _table(table, "---:")
    scores = [score for result in results for _, score in result.scores]
    for method in dict.fromkeys(f"{score.decoder}, {score.precision}. `{score.signature}`" for score in scores):
        yield from ("", f"Decoded with {method}")


def _table(table: Table, alignment: str) -> Iterator[str]:
    header, *rows = ([_text(cell) for cell in row] for row in (table.header, *table.rows))
    yield from ("", f"## {_text(table.title)}", "")
    for row in (header, ["---", *[alignment] * (len(header) - 1)], *rows):
        yield f"| {' | '.join(row)} |"
    if table.note:
        yield from ("", table.note)


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", " ".join(text.split()))


def _dvc_metrics(results: list[Result]) -> str:
    """Dev BLEU, for `dvc metrics` and `dvc exp show`: those are for making choices."""
    scores = {
        result.trial.name: {f"dev_bleu_{c.noise}": round(s.bleu, 2) for c, s in result.scores if c.split == "dev"}
        for result in results
    }
    return json.dumps(scores, indent=1, ensure_ascii=False)
