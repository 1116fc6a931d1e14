"""A sweep: settings that all its models share, a grid of those that differ, and perhaps a search."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from sturdymt.config.points import Cell, Point, cells, check_swept
from sturdymt.config.search import Range, Search, Stopping, Study
from sturdymt.config.settings import Grid, Settings, flatten, layer, parse_arguments, read_yaml
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError, unknown

_SECTIONS = ("settings", "grid", "cases", "search", "stopping")
# Optuna draws while the sweep runs, perhaps as a job that has no raw text, so its settings can need no new data.
_ADAPTABLE = ("train.", "finetune.", "model.", "method.alpha", "method.beta", "method.options.")
_LATENT = ("editor.kappa", "editor.epsilon", "editor.latent")
_FRESH_AMOUNTS = ("noise.rate", "noise.sentences")

Part = TypeVar("Part", Search, Stopping)


@dataclass(frozen=True)
class Strategy:
    """How scores steer a sweep. `cells` are those that Optuna has further draws for."""

    search: Search | None = None
    cells: tuple[Cell, ...] = ()
    stopping: Stopping | None = None


@dataclass(frozen=True)
class Sweep:
    name: str | None  # None for `sturdy train`, which has no report
    points: list[Point]  # those that are known before any score is
    command: str  # the one that runs it again
    strategy: Strategy = Strategy()


def load_sweep(workspace: Workspace, name: str | None, arguments: Sequence[str], label: str | None = None) -> Sweep:
    """Later wins: presets, params.yaml, the sweep's file, `arguments`. No name means the sweep in params.yaml."""
    params = read_yaml(workspace.params)
    default = str(params.pop("sweep", "methods"))
    if name is None and not (workspace.sweeps / f"{default}.yaml").is_file():  # dvc.yaml makes a path of the name
        raise UserError(f"params.yaml has `sweep: {default}`, and there is no sweeps/{default}.yaml. Give a bare name.")
    path = _find(workspace, name or default)
    content = read_yaml(path)
    for key, value in content.items():
        if key not in _SECTIONS:
            raise unknown(f"section in {path.name}:", str(key), _SECTIONS)
        if not all(isinstance(each, dict | None) for each in (_listed(value) if key == "cases" else [value])):
            raise UserError(f"{'Each case' if key == 'cases' else f'`{key}`'} in {path} must hold `key: value` lines.")
    command = shlex.join(["sturdy", "sweep", name or default, *arguments, *(["--name", label] if label else [])])
    label = label or path.stem
    check_report_name(label)
    search, stopping = (_part(Search, content, arguments), _part(Stopping, content, arguments))
    given = _given(workspace, [each for each in arguments if not each.startswith(("search.", "stopping."))])
    if search and not search.space.keys() - given.keys():
        search = None
    elif search:  # as everywhere, the command line wins
        search = search.model_copy(update={"space": {k: v for k, v in search.space.items() if k not in given}})
    own, grid = flatten(content.get("settings") or {}), _grid(content.get("grid"))
    grids = _with_given([layer(grid, _grid(case)) for case in _listed(content.get("cases")) or [None]], given)
    for group in ("data", "corpus"):
        if group in own and own[group] not in given.get(group, [own[group]]):  # params.yaml may describe the new one
            own = {key: value for key, value in own.items() if key.partition(".")[0] != group}
    found = cells(layer(flatten(params), own), grids, search.samples if search else 1)
    points = _points(workspace, found, _first_draws(workspace, search, found, grids) if search else [{}])
    _check_options({*(search.space if search else ()), *(key for each in grids for key in each)}, points)
    further = tuple(found) if search and len([*search.rounds()]) > 1 else ()
    return Sweep(label, points, command, Strategy(search, further, stopping))


def load_single(workspace: Workspace, arguments: Sequence[str]) -> Sweep:
    """The sweep of one model, for `sturdy train` and `sturdy prepare`."""
    params = read_yaml(workspace.params)
    params.pop("sweep", None)
    given = _given(workspace, arguments)
    for key, values in given.items():
        if len(values) > 1:
            raise UserError(f"{key} has {len(values)} values, and this command takes one. Use `sturdy sweep`.")
    (point,) = _points(workspace, cells(flatten(params), [given]), [{}])
    _check_options(set(given), [point])
    return Sweep(None, [point], shlex.join(["sturdy", "train", *arguments]))


def check_report_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .-]{0,99}", name):
        raise UserError(f"{name!r} cannot name a report. Pass --name with letters, digits, dots and dashes.")


def _given(workspace: Workspace, arguments: Sequence[str]) -> Grid:
    here = Path.cwd()
    return parse_arguments(arguments, here.relative_to(workspace.root) if here.is_relative_to(workspace.root) else here)


def _with_given(cases: list[Grid], given: Grid) -> list[Grid]:
    """A case's cost is that of its methods, so where there are costs, `method=` chooses among the cases."""
    if "method" not in given or not any({"method", "finetune.cost"} <= case.keys() for case in cases):
        return [layer(case, given) for case in cases]
    known = [method for case in cases for method in case.get("method", ())]
    if new := [method for method in given["method"] if method not in known]:
        raise UserError(f"This sweep has no finetune.cost for {new[0]}. Add a case for it to the sweep's file.")
    chosen = ((case, [method for method in case.get("method", ()) if method in given["method"]]) for case in cases)
    return [layer(case, given | {"method": methods}) for case, methods in chosen if methods]


def _find(workspace: Workspace, name: str) -> Path:
    if name.lower().endswith((".yaml", ".yml")):
        return Path(name)
    shipped = {file.stem: file for file in workspace.sweeps.glob("*.y*ml")}
    if name not in shipped:
        raise unknown("sweep", name, shipped)
    return shipped[name]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _grid(section: dict[str, Any] | None) -> Grid:
    return {key: _listed(value) for key, value in flatten(section or {}).items()}


def _part(model: type[Part], content: dict[str, Any], arguments: Sequence[str]) -> Part | None:
    """`search` or `stopping`, with what the command line says of it."""
    name = model.__name__.lower()
    given = dict(each.removeprefix(f"{name}.").partition("=")[::2] for each in arguments if each.startswith(f"{name}."))
    if name not in content and not given:
        return None
    values: dict[str, Any] = (content.get(name) or {}) | given
    if isinstance(values.get("space"), dict):
        values["space"] = flatten(values["space"])
    try:
        return model.model_validate(values)
    except ValidationError as errors:
        error: Any = errors.errors()[0]
        key = ".".join(map(str, (name, *error["loc"][:2])))
        if len(error["loc"]) > 1:
            problem = "list its values, or write {low: 1e-4, high: 1e-2, log: true} with low below high"
        elif error["type"] == "extra_forbidden":
            raise unknown("setting", key, [f"{name}.{field}" for field in model.model_fields]) from None
        else:
            problem = "it is not set" if error["type"] == "missing" else error["msg"].replace("Input should", "it must")
        raise UserError(f"Check {key} in the sweep: {problem}.") from None


def _first_draws(workspace: Workspace, search: Search, found: list[Cell], grids: list[Grid]) -> list[Settings]:
    check_swept(set(search.space))
    for key, values in search.space.items():
        if any(key in grid for grid in grids):
            raise UserError(f"{key} is in the grid and in search.space. Take it out of one.")
        if values == []:
            raise UserError(f"search.space has no value for {key}. List at least one.")
        # A value that a late draw could take is checked now.
        edges = (values.low, values.high) if isinstance(values, Range) else values
        configs = [point.config for point in _points(workspace, found, [{key: value} for value in edges])]
        fresh = key in _FRESH_AMOUNTS and all(config.noise.fresh for config in configs if config.method.noisy)
        latent = key in _LATENT and all(config.learns_noise for config in configs)
        if (
            search.sampler == "optuna"
            and not fresh
            and not latent
            and (not key.startswith(_ADAPTABLE) or key == "model.architecture")
        ):
            fix = "Set noise.fresh=true" if key in _FRESH_AMOUNTS else "List it under `grid`"
            raise UserError(f"Optuna cannot draw {key}, which needs new data. {fix}, or use search.sampler=random.")
    draws = Study(search).ask(next(search.rounds()))
    try:
        _points(workspace, found, draws)
    except UserError as error:
        raise UserError(f"A draw of the search is not possible: {error}\nList values that go together.") from None
    return draws


def _points(workspace: Workspace, found: list[Cell], draws: list[Settings]) -> list[Point]:
    return [cell.point(workspace.presets, drawn) for drawn in draws for cell in found]


def _check_options(keys: set[str], points: list[Point]) -> None:
    options = {f"method.options.{name}" for point in points for name in point.config.method.options}
    if unused := sorted(key for key in keys - options if key.startswith("method.options.")):
        raise UserError(f"No method of this sweep has {unused[0]}. Give it a default in the method's preset.")
