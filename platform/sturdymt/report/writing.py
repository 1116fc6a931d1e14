"""The files of a report."""

import filecmp
import json
import shutil
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from sturdymt.files import digest, file_md5, remove, write_lines, written_aside
from sturdymt.report.record import save_sweep
from sturdymt.report.results import Result
from sturdymt.storage import Storage
from sturdymt.trial.plan import Plan
from sturdymt.workspace import Workspace


def write_report(
    workspace: Workspace, plan: Plan, results: list[Result], storage: Storage | None, afresh: bool = False
) -> Path:
    """Into the workspace, and into the storage if there is one. The caller holds the lock `report-NAME`."""
    assert plan.name
    scores = [[asdict(score) for _, score in result.scores] for result in results]
    generated = [r.trial.generation.name(split) for r in results for split in r.trial.generation.splits]
    generated += (r.trial.own.name(metric) for r in results for metric in r.trial.own.metrics)
    key = digest([save_sweep(workspace, plan, results), scores, generated, _code()])
    # Built apart and kept, since DVC deletes a report's files before every run of its stage.
    built, folder = workspace.private("reports") / plan.name / key, workspace.report(plan.name)
    if afresh or not built.is_dir():
        remove(built.parent)
        with written_aside(built) as aside:
            aside.mkdir()
            _build(aside, plan, results)
    for file in place_report(built, folder):
        if storage:
            storage.put(file, file.relative_to(workspace.root))
    return folder


def place_report(built: Path, folder: Path) -> list[Path]:
    """Whatever else a user keeps in the folder stays."""
    files = {file: folder / file.relative_to(built) for file in sorted(built.rglob("*")) if file.is_file()}
    for new, file in files.items():
        if not file.is_file() or not filecmp.cmp(new, file, shallow=False):
            with written_aside(file) as aside:
                shutil.copyfile(new, aside)
    for stale in {*folder.glob("plots/*.svg"), *folder.glob("plots/*.pdf"), *folder.glob("noise.csv")} - {
        *files.values()
    }:
        stale.unlink()
    return [*files.values()]


def _build(folder: Path, plan: Plan, results: list[Result]) -> None:
    # A sweep that changed nothing need not wait for matplotlib's import.
    from sturdymt.report.groups import corpora
    from sturdymt.report.latex import latex
    from sturdymt.report.markdown import markdown
    from sturdymt.report.noise import noise_rows
    from sturdymt.report.outline import QUOTING, heading, outline
    from sturdymt.report.page import write_pages
    from sturdymt.report.spreadsheet import write_csv, write_rows

    scored = corpora(results)
    sections = outline(plan, results, scored)
    write_csv(folder / "results.csv", results, scored)
    if rows := [*noise_rows(results)]:
        write_rows(folder / "noise.csv", (), rows)
    write_lines(folder / "tables.md", markdown(heading(plan, results), sections))
    write_lines(folder / "tables.tex", latex(sections))
    write_lines(folder / "metrics.json", [_dvc_metrics(results)])
    write_pages(folder, heading(plan, results), sections, QUOTING)


def _code() -> list[str]:
    here = Path(__file__).parent
    sources = [*here.glob("*.py"), *here.glob("templates/*"), *here.with_name("evaluation").glob("*.py")]
    return [version("sturdymt"), *map(file_md5, sorted(sources))]


def _dvc_metrics(results: list[Result]) -> str:
    """Dev scores, for `dvc metrics` and `dvc exp show`: those are for making choices."""
    scores = {
        result.trial.name: {f"dev_bleu_{c.noise}": round(s.bleu, 2) for c, s in result.scores if c.split == "dev"}
        for result in results
    }
    for trial in (result.trial for result in results if result.trial.config.learns_noise and not result.error):
        dev = trial.generation.measures("dev")
        scores[trial.name] = {
            f"dev_{name}": round(dev[name], 4) for name in ("realism_accuracy", "edit_rate") if name in dev
        }
    return json.dumps(scores, indent=1, ensure_ascii=False)
