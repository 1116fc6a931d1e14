"""A sweep as a Ray job. The submitter makes the data and the plan; the job needs no raw text and no git."""

import shutil
import signal
import uuid
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sturdymt.data import versioning
from sturdymt.environment import ray_job
from sturdymt.files import digest, read_record, write_record
from sturdymt.plugins import plugin_files
from sturdymt.report.results import Result
from sturdymt.report.writing import write_report
from sturdymt.storage import Storage
from sturdymt.sweep.run import Display, on_ray, prepare_trials, run_plan
from sturdymt.trial.generated import store_generated
from sturdymt.trial.plan import Plan
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError

if TYPE_CHECKING:
    from sturdymt.sweep.jobs import Jobs

FORMAT = 1
_PLAN, _OUTCOME = "plan.json", "outcome.json"


def submit(workspace: Workspace, plan: Plan, jobs: "Jobs", storage: Storage, display: Display, force: bool) -> str:
    """The job that runs this plan: one that is running already, or a new one."""
    label = digest([storage.url, plan.name, plan.dump()["trials"], plan.dump()["strategy"]])
    if job := jobs.running(label):
        if force:
            raise UserError(f"This sweep is running as {job}. Stop it before --force: ray job stop {job}")
        display.say(f"This sweep is running already, as {job}.")
        return job
    prepare_trials(workspace, plan.trials, storage, force)
    with jobs.package() as folder:
        # Ray gives jobs with equal files one folder, so each gets a file that differs.
        write_record(folder / _PLAN, FORMAT, {"plan": plan.dump(), "force": force, "unique": uuid.uuid4().hex})
        if plan.strategy.cells and workspace.presets.is_dir():  # the job composes Optuna's further draws
            shutil.copytree(workspace.presets, Workspace(folder).presets)
        for target in {target for trial in plan.trials for target in trial.config.plugins}:
            for file in plugin_files(workspace.root, target).values():
                if file.is_relative_to(workspace.root) and "site-packages" not in file.parts:
                    (copy := folder / file.relative_to(workspace.root)).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, copy)
        job = jobs.submit("job", folder, label, storage)
    display.say(f"Submitted {job}. If this machine disconnects, the same command finds it again.")
    return job


def collect(
    workspace: Workspace, jobs: "Jobs", job: str, storage: Storage, display: Display
) -> tuple[list[Result], str | None]:
    """Follow the job, then bring its models, scores and report to the workspace. Only Ctrl-C stops the job."""
    for disconnection in (signal.SIGHUP, signal.SIGTERM):
        if signal.getsignal(disconnection) != signal.SIG_IGN:
            signal.signal(disconnection, signal.SIG_DFL)
    try:
        jobs.follow(job, display.say)
    except KeyboardInterrupt:
        with suppress(OSError):
            jobs.stop(job)
            display.say(f"Stopping {job}. The same command resumes it.")
        raise
    if Path(_OUTCOME) not in storage.files(Path("jobs", job)):
        raise UserError(f"{job} ended early; its output above says why. The same command resumes it.")
    local = workspace.private("jobs") / f"{job}.json"
    storage.get(Path("jobs", job, _OUTCOME), local)
    outcome = read_record(local, FORMAT)
    plan = Plan.load(outcome["plan"], workspace.root)
    prepare_trials(workspace, plan.trials, storage)
    results = [Result(trial, *rest) for trial, rest in zip(plan.trials, outcome["results"], strict=True)]
    store_generated(workspace, plan.trials)
    if plan.name:
        with workspace.lock(f"report-{plan.name}"):
            write_report(workspace, plan, results, None)
    return results, outcome["tracking"]


def run_submitted(workspace: Workspace, storage: Storage, display: Display) -> tuple[list[Result], str | None]:
    """The job's side, in the folder that `submit` sent."""
    sent = read_record(workspace.root / _PLAN, FORMAT)
    plan = Plan.load(sent["plan"], workspace.root)
    storage.check(ray_job())
    versioning.pull(workspace.root, {Path(path): md5 for path, md5 in plan.hashes.items()}, storage.dvc_remote)
    results, problem = run_plan(workspace, plan, storage, on_ray, display, sent["force"])
    content = {"plan": plan.dump(), "results": [[r.run_id, r.error, r.stopped] for r in results], "tracking": problem}
    write_record(workspace.root / _OUTCOME, FORMAT, content)
    storage.put(workspace.root / _OUTCOME, Path("jobs", ray_job() or "", _OUTCOME))
    return results, problem
