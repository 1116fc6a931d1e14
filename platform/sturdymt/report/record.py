"""What a sweep leaves behind, so that its report can be made again without it."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sturdymt.files import read_record, write_record
from sturdymt.report.results import Result
from sturdymt.trial.folder import RECORD, Trial
from sturdymt.trial.plan import Plan
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError, unknown

FORMAT = 1


def save_sweep(workspace: Workspace, plan: Plan, results: list[Result]) -> dict[str, Any]:
    outcomes = {
        r.trial.key: {"run_id": r.run_id, "error": r.error, "stopped": r.stopped, "identity": _identity(r.trial)}
        for r in results
    }
    content = {"plan": plan.dump(), "outcomes": outcomes}
    write_record(_folder(workspace) / f"{plan.name}.json", FORMAT, content)
    return content


def load_sweep(workspace: Workspace, name: str) -> tuple[Plan, list[Result]]:
    records = {path.stem: path for path in _folder(workspace).glob("*.json")}
    if not records:
        raise UserError("No sweep has finished in this workspace, so there is no report. Run one: sturdy sweep methods")
    if name not in records:
        raise unknown("report", name, records)
    content = read_record(records[name], FORMAT)
    try:
        plan = Plan.load(content["plan"], workspace.root)
        outcomes = {t: content["outcomes"][t.key] for t in plan.trials if t.key in content["outcomes"]}
        identities = {trial: outcome["identity"] for trial, outcome in outcomes.items()}
        results = [
            Result(trial, outcome["run_id"], outcome["error"], outcome["stopped"] and tuple(outcome["stopped"]))
            for trial, outcome in outcomes.items()
        ]
    except (KeyError, TypeError, ValidationError):
        raise UserError(f"{records[name]} is damaged, or from another release. Run the sweep again.") from None
    scored = [result.trial for result in results if not result.error and not result.stopped]
    if lost := [trial for trial in scored if not trial.done or _identity(trial) != identities[trial]]:
        raise UserError(
            f"{len(lost)} of this sweep's models have since been deleted or trained anew, such as {lost[0].path}.\n"
            f"Bring the report up to date with: {plan.command}"
        )
    for stored in (each for t in scored for each in (t.data.corpus, *(c.stored for c in t.data.conditions))):
        if not (workspace.root / stored.path).is_dir():
            raise UserError(f"{stored.path} is missing. This makes it again, and trains nothing: {plan.command}")
    return plan, results


def is_sweep(workspace: Workspace, name: str) -> bool:
    return (_folder(workspace) / f"{name}.json").exists()


def _identity(trial: Trial) -> str | None:
    return trial.identity if (trial.folder / RECORD).exists() else None


def _folder(workspace: Workspace) -> Path:
    """Not in reports/, which is there to be deleted."""
    return workspace.private("sweeps")
