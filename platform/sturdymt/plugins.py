"""A user's own objective, noise kind or metric: which files it consists of, and how it is loaded."""

import ast
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from sturdymt.files import file_md5
from sturdymt.redaction import cause
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError


def load_plugin(root: Path, target: str) -> Any:
    plugin_files(root, target)
    Workspace(root).allow_plugins()
    module, _, name = target.rpartition(".")
    try:
        return getattr(import_module(module), name)
    except Exception as error:
        raise UserError(f"{target} cannot be built ({cause(error)}).") from error


def check_plugin(root: Path, target: str, takes: str, *given: object, **options: object) -> None:
    """A wrong class or argument must show before the baseline trains."""
    try:
        inspect.signature(load_plugin(root, target)).bind(*given, **options)
    except TypeError as error:
        raise UserError(f"{target} cannot be built ({cause(error)}).\nIt must take {takes}.") from error


def plugin_hashes(root: Path, *targets: str) -> dict[str, str]:
    return {name: file_md5(file) for target in targets for name, file in plugin_files(root, target).items()}


@cache
def plugin_files(root: Path, target: str) -> dict[str, Path]:
    """The source of a user's class and of the workspace's modules that it imports. None of them is run."""
    module = target.rpartition(".")[0]
    if not (files := dict(_files(module, [*sys.path, str(root)]))).get(module):
        raise UserError(f"{target} names no module. Write MODULE.CLASS, with MODULE.py in {root}.")
    if module.startswith("sturdymt_models."):
        return {}  # method.version stands for a built-in one
    waiting = list(files.items())
    while waiting:
        for imported in _imports(*waiting.pop()):
            if imported.partition(".")[0] in ("sturdymt", "sturdymt_models"):  # a job's folder holds copies of them
                continue
            new = [(name, file) for name, file in _files(imported, [str(root)]) if name not in files]
            files.update(new)
            waiting += new
    return files


def _files(module: str, folders: list[str]) -> Iterator[tuple[str, Path]]:
    """The source files that importing a module runs: its packages', then its own."""
    parts = module.split(".")
    for depth, part in enumerate(parts, 1):
        if not (spec := PathFinder.find_spec(part, folders)):
            return
        if spec.origin and spec.origin.endswith(".py"):
            yield ".".join(parts[:depth]), Path(spec.origin)
        folders = [str(Path(folder, part)) for folder in folders]


def _imports(module: str, file: Path) -> Iterator[str]:
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    try:
        for node in ast.walk(ast.parse(file.read_bytes(), file)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{source}.{alias.name}" for alias in node.names)
    except (SyntaxError, ImportError) as error:
        raise UserError(f"{file} cannot be imported: {error}.") from None
