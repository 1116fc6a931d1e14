"""A user's own objective: which files it consists of, and whether it can be built."""

import ast
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path

from sturdymt.config.schema import Config
from sturdymt.trial.work import cause
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError


def check_objectives(workspace: Workspace, configs: list[Config]) -> None:
    """A wrong class or argument must show before the baseline trains. This imports torch, so built-ins are spared."""
    workspace.allow_plugins()
    for method in (config.method for config in configs):
        if method.options or plugin_files(workspace.root, method.target):
            module, _, name = method.target.rpartition(".")
            try:
                inspect.signature(getattr(import_module(module), name)).bind(None, None, **method.arguments)
            except Exception as error:
                raise UserError(
                    f"{method.target} cannot be built ({cause(error)}).\n"
                    "It must take the model, the label smoothing and the method's options."
                ) from error


@cache
def plugin_files(root: Path, target: str) -> dict[str, Path]:
    """The source of a user's objective and of the workspace's modules that it imports. None of them is run."""
    module = target.rpartition(".")[0]
    if not (files := dict(_files(module, [*sys.path, str(root)]))).get(module):
        raise UserError(f"method._target_={target} names no module. Write MODULE.CLASS, with MODULE.py in {root}.")
    if module.startswith("sturdymt_models."):
        return {}  # method.version stands for a built-in one
    waiting = list(files.items())
    while waiting:
        for imported in _imports(*waiting.pop()):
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
