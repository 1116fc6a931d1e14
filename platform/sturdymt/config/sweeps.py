"""A sweep: settings that all its models share, and a grid of those that differ."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path

from sturdymt.config.compose import make_config
from sturdymt.config.schema import Config
from sturdymt.config.settings import Grid, Settings, flatten, layer, parse_arguments, read_yaml
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError, unknown

MAX_POINTS = 10_000

# These make no new model, so two values of one would be two names for the same run.
_SHARED = ("evaluation.", "decoding.", "tracking.", "data.dev", "data.test", "data.name", "train.checkpoint_every")


@dataclass(frozen=True)
class Point:
    """One model of the grid. A fine-tuned one comes with the baseline that it starts from."""

    config: Config
    baseline: Config | None
    chosen: Settings  # its values of the swept settings


@dataclass(frozen=True)
class Sweep:
    name: str | None  # None for `sturdy train`, which has no report
    points: list[Point]
    command: str  # the one that runs it again


def load_sweep(workspace: Workspace, name: str | None, arguments: Sequence[str], label: str | None = None) -> Sweep:
    """Later wins: presets, params.yaml, the sweep's file, `arguments`. No name means the sweep in params.yaml."""
    params = read_yaml(workspace.params)
    default = str(params.pop("sweep", "methods"))
    if name is None and not (workspace.sweeps / f"{default}.yaml").is_file():  # dvc.yaml makes a path of the name
        raise UserError(f"params.yaml has `sweep: {default}`, and there is no sweeps/{default}.yaml. Give a bare name.")
    path = _find(workspace, name or default)
    content = read_yaml(path)
    for key, value in content.items():
        if key not in ("settings", "grid"):
            raise unknown(f"section in {path.name}:", str(key), ["settings", "grid"])
        if not isinstance(value, dict | None):
            raise UserError(f"`{key}` in {path} must hold `key: value` lines.")
    grid = {
        key: value if isinstance(value, list) else [value] for key, value in flatten(content.get("grid") or {}).items()
    }
    settings = layer(flatten(params), flatten(content.get("settings") or {}))
    command = shlex.join(["sturdy", "sweep", name or default, *arguments, *(["--name", label] if label else [])])
    label = label or path.stem
    if not re.fullmatch(r"\w[\w .-]{0,99}", label):
        raise UserError(f"{label!r} cannot name a report. Pass --name with letters, digits, dots and dashes.")
    return Sweep(label, _points(workspace, settings, grid, _given(workspace, arguments)), command)


def load_single(workspace: Workspace, arguments: Sequence[str]) -> Sweep:
    """The sweep of one model that `sturdy train` runs."""
    params = read_yaml(workspace.params)
    params.pop("sweep", None)
    given = _given(workspace, arguments)
    for key, values in given.items():
        if len(values) > 1:
            raise UserError(f"{key} has {len(values)} values, and `sturdy train` takes one. Use `sturdy sweep`.")
    (point,) = _points(workspace, flatten(params), {}, given)
    if point.config.cluster.nodes * point.config.cluster.ranks_per_node > 1:
        raise UserError(f"Several ranks need Ray. Use: sturdy sweep methods method={point.config.method.name} ...")
    return Sweep(None, [point], shlex.join(["sturdy", "train", *arguments]))


def _given(workspace: Workspace, arguments: Sequence[str]) -> Grid:
    here = Path.cwd()
    return parse_arguments(arguments, here.relative_to(workspace.root) if here.is_relative_to(workspace.root) else here)


def _find(workspace: Workspace, name: str) -> Path:
    if name.lower().endswith((".yaml", ".yml")):
        return Path(name)
    shipped = {file.stem: file for file in workspace.sweeps.glob("*.y*ml")}
    if name not in shipped:
        raise unknown("sweep", name, shipped)
    return shipped[name]


def _points(workspace: Workspace, settings: Settings, grid: Grid, given: Grid) -> list[Point]:
    axes = grid | given
    swept = [key for key, values in axes.items() if len(values) > 1]
    for key, values in axes.items():
        if not values:
            raise UserError(f"The grid has no value for {key}. List at least one.")
        if key in swept and key != "cluster.precision" and key.startswith((*_SHARED, "cluster")):
            raise UserError(f"{key} makes no new model, so it cannot be swept. Give it one value.")
    if (size := prod(map(len, axes.values()))) > MAX_POINTS:
        raise UserError(f"The grid has {size:,} points, and the limit is {MAX_POINTS:,}. Split it into several sweeps.")
    points = []
    for combination in product(*axes.values()):
        chosen = dict(zip(axes, combination, strict=True))
        merged = layer(settings, chosen)
        config = make_config(merged, workspace.presets)
        clean = {key: value for key, value in merged.items() if not key.startswith("method")}
        baseline = make_config(clean, workspace.presets) if config.method.finetunes else None
        points.append(Point(config, baseline, {key: chosen[key] for key in swept}))
    options = {f"method.options.{name}" for point in points for name in point.config.method.options}
    if unused := [key for key in axes if key.startswith("method.options.") and key not in options]:
        raise UserError(f"No method of this sweep has {unused[0]}. Give it a default in the method's preset.")
    return points
