"""`sturdy sweep`, `sturdy train`, and the stages of `dvc.yaml`."""

import json
import os
from typing import TYPE_CHECKING, Annotated

import typer

from sturdymt_models.errors import UserError, unknown

if TYPE_CHECKING:
    from pathlib import Path

    from sturdymt.config.sweeps import Sweep
    from sturdymt.report.results import Result
    from sturdymt.workspace import Workspace

Settings = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[KEY=VALUE]...",
        help="Settings on top of params.yaml: data, direction, model, segmentation, method, noise, cluster, seed, "
        "train.steps and the others in docs/configuration.md.",
    ),
]
Force = Annotated[bool, typer.Option("--force", help="Discard these models, baselines too, and train them again.")]


def sweep(
    name: Annotated[str, typer.Argument(metavar="NAME|FILE", help="A sweep in sweeps/, or a YAML file.")],
    settings: Settings = None,
    report: Annotated[str | None, typer.Option("--name", help="The folder in reports/. Default: the sweep's.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and stop. Needs no data.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="With --dry-run: print the plan as JSON.")] = False,
    force: Force = False,
) -> None:
    """Prepare the data, train and score every model that is not done yet, and print the tables.

    Several values, as in seed=1,2,3, widen the grid. After Ctrl-C, the same command goes on where it stopped.

    Example: sturdy sweep methods data=multi30k direction=de-en
    """
    from sturdymt.config.sweeps import load_sweep
    from sturdymt.workspace import Workspace

    if as_json and not dry_run:
        raise UserError("--json goes with --dry-run. A sweep's scores are in reports/NAME/results.csv.")
    if "=" in name and not name.endswith((".yaml", ".yml")):
        raise UserError(f"Name the sweep before its settings, as in: sturdy sweep methods {name}")
    workspace = Workspace.find()
    loaded = load_sweep(workspace, name, settings or [], report)
    if dry_run:
        _print_plan(workspace, loaded, as_json, force)
    else:
        _run(workspace, loaded, force)


def train(settings: Settings = None, force: Force = False) -> None:
    """Train and score one model without starting Ray, and print its folder.

    A fine-tuning method trains its baseline first if there is none. After Ctrl-C, the same command resumes.

    Example: sturdy train data=multi30k direction=de-en method=dcd
    """
    from sturdymt.config.sweeps import load_single
    from sturdymt.workspace import Workspace

    workspace = Workspace.find()
    loaded = load_single(workspace, settings or [])

    from sturdymt.cli.display import sweep_display
    from sturdymt.sweep.run import in_process, run_sweep

    with sweep_display(workspace) as display:
        results = run_sweep(workspace, loaded, in_process, display, force, report=False)
    _check(results, display.log)
    print(results[-1].trial.model)


def stage(name: str) -> None:
    """Run one stage of dvc.yaml, for the sweep that params.yaml names."""
    from sturdymt.cli.display import sweep_display
    from sturdymt.config.sweeps import load_sweep
    from sturdymt.sweep.pipeline import DATA_STAGES, run_data_stage, write_inputs
    from sturdymt.workspace import Workspace

    workspace = Workspace.find()
    loaded = load_sweep(workspace, None, [])
    if name == "inputs":
        write_inputs(workspace, loaded)
    elif name == "sweep":
        _run(workspace, loaded, force=False)
    elif name in DATA_STAGES:
        with sweep_display(workspace) as display:
            run_data_stage(workspace, loaded, name, display.made)
    else:
        raise unknown("stage", name, ["inputs", *DATA_STAGES, "sweep"])


def _run(workspace: "Workspace", loaded: "Sweep", force: bool) -> None:
    from sturdymt.cli.console import console
    from sturdymt.cli.display import print_tables, sweep_display
    from sturdymt.report.tables import score_tables
    from sturdymt.sweep.run import on_ray, run_sweep

    with sweep_display(workspace) as display:
        results = run_sweep(workspace, loaded, on_ray, display, force)
    print_tables(score_tables(results, "test", "bleu"))
    folder = os.path.relpath(workspace.report(loaded.name))
    console.print(f"\nWrote {folder}/results.csv and tables.md. To compare the runs in MLflow: sturdy ui")
    _check(results, display.log)


def _check(results: "list[Result]", log: "Path") -> None:
    if failed := sum(bool(result.error) for result in results):
        raise UserError(f"{failed} of {len(results)} models failed. The causes are above, and the details in {log}.")


def _print_plan(workspace: "Workspace", loaded: "Sweep", as_json: bool, force: bool) -> None:
    from sturdymt.sweep.plan import cached, graph

    nodes = graph(workspace, loaded)
    models = [
        {"name": node.name, "steps": node.config.phase.steps, "cached": done and not force}
        for node, done in zip(nodes, cached(workspace, nodes), strict=True)
    ]
    baselines, done = sum(node.baseline is None for node in nodes), sum(bool(model["cached"]) for model in models)
    if as_json:
        print(json.dumps({"baselines": baselines, "trials": len(nodes) - baselines, "cached": done, "models": models}))
        return
    for model in models:
        print(f"{'cached' if model['cached'] else 'to do':6}  {model['steps']:>7,} steps  {model['name']}")
    print(f"baselines: {baselines}, trials: {len(nodes) - baselines}, cached: {done}")
