"""What users write, in YAML or as `key=value`, turned into flat settings with known keys.

Values never pass through OmegaConf or Hydra's override grammar, so `${x}`, spaces and accents in them stay text.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from os.path import expanduser
from pathlib import Path
from typing import Any, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from sturdymt.config.data import SPLITS, is_public
from sturdymt.config.schema import Config
from sturdymt.data.reader import read_lines
from sturdymt_models.errors import UserError, unknown

Settings = dict[str, Any]  # by dotted key; a group's name, such as `model`, holds the chosen preset
Grid = dict[str, list[Any]]

GROUPS = ("data", "model", "segmentation", "method", "noise", "corpus", "editor", "cluster")
GENERATOR = "generator."  # before a setting of the noise models that a sweep trains for its translation models
_NAMED = tuple(f"{section}.{split}" for section in ("data", "corpus") for split in SPLITS)
_SPLITS = (*_NAMED, "corpus.messages", "corpus.clean")
_COLUMNS = ("data.columns", "corpus.columns")
_OPEN = (*_NAMED, *_COLUMNS, "method.options", "evaluation.metrics")  # users name the keys below these
_PATHS = (*_SPLITS, "data.lexicon", "noise.model", "editor.vectors")


def _fields(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in model.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from _fields(field.annotation, f"{name}.")
        else:
            yield prefix + (field.alias or name), field


FIELDS = {key: field for key, field in _fields(Config) if key != "corpus.lexicon"}
_SECTIONS = {key.partition(".")[0] for key in FIELDS if "." in key}


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = YAML(typ="safe", pure=True).load("\n".join(read_lines(path)))
    except (YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}," if mark else str(path)
        raise UserError(f"{where} is not valid YAML: {getattr(error, 'problem', None) or error}.") from None
    if not isinstance(content, dict | None):
        raise UserError(f"{path} must hold `key: value` lines.")
    return content or {}


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Settings:
    """`train: {steps: 5}` and `train.steps: 5` are the same setting."""
    settings: Settings = {}
    for name, value in tree.items():
        key = f"{prefix}{name}".replace("noise._target_", "noise.kind")
        if key.startswith(GENERATOR) or (key == "generator" and isinstance(value, Mapping)):
            own = flatten(value if key == "generator" else {key.removeprefix(GENERATOR): value})
            settings |= {f"{GENERATOR}{name}": each for name, each in own.items()}
        elif isinstance(value, Mapping) and key in (*_SECTIONS, *_OPEN):
            settings |= flatten(value, f"{key}.")
        elif key in FIELDS or key in GROUPS or key.rpartition(".")[0] in _OPEN:
            settings[key] = value
        elif key in _SECTIONS:
            example = next(field for field in FIELDS if field.startswith(f"{key}."))
            raise UserError(f"{key} is a section of settings. Set one of them, such as {example}.")
        else:
            raise unknown("setting", key, [*FIELDS, *GROUPS])
    return settings


def parse_arguments(arguments: Sequence[str], here: Path) -> Grid:
    """`key=value` gives one value, and `key=a,b` several. A list setting takes `key=[a,b]` or `key=a,b` as one.

    A path can hold commas, so a list of files needs its brackets. Paths start from `here`, the current folder as seen
    from the workspace's root.
    """
    grid: Grid = {}
    for argument in arguments:
        key, equals, text = argument.partition("=")
        if not equals:
            raise UserError(f"{argument!r} is not a setting. Write key=value, as in train.steps=100.")
        (key,) = flatten({key: text})
        items = [item.strip() for item in text.removeprefix("[").removesuffix("]").split(",")]
        if key.startswith("method.options."):
            grid[key] = [_number_or_text(item) for item in items]  # no schema gives their types
        elif key.startswith(_PATHS) and text in ("", "null"):
            grid[key] = [None]
        elif key in _SPLITS:
            listed = text.startswith("[") and text.endswith("]")
            grid[key] = [[_entry(item, here) for item in items if item] if listed else _entry(text, here)]
        elif key.startswith(_PATHS):
            grid[key] = [str(here / expanduser(text))]
        elif key == "model":
            grid[key] = [f"hf:{_folder(item[3:], here)}" if item.startswith("hf:") else item for item in items]
        elif key.startswith(_COLUMNS):
            grid[key] = [None if text == "null" else text]
        elif key == "evaluation.real":
            grid[key] = [[_entry(item, here) if "/" in item or "." in item else item for item in items if item]]
        elif key in ("tracking.experiment", "model.prefix") or (
            key in FIELDS and get_origin(FIELDS[key].annotation) is tuple
        ):
            grid[key] = [text]
        else:
            grid[key] = [None if item == "null" else item for item in items]
    return grid


def _entry(text: str, here: Path) -> str:
    if is_public(text):
        return text
    path = str(here / expanduser(text))
    return f"./{path}" if is_public(path) else path  # pathlib drops the ./ that tells a file from a public set


def _folder(name: str, here: Path) -> str:
    return os.path.join(".", here / expanduser(name)) if name and Path(expanduser(name)).is_dir() else name  # noqa: PTH118


def _number_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def layer(below: Settings, above: Settings) -> Settings:
    """`above` wins. Choosing another corpus also drops what was said below about the old one."""
    for group in ("data", "corpus"):
        if group in above and above[group] != below.get(group, above[group]):
            below = {key: value for key, value in below.items() if not key.startswith(f"{group}.")}
    # These pairs are two ways to say one thing.
    replaced = {old for new, old in (("noise", "noise.kind"), ("noise.sentences", "noise.rate")) if new in above}
    return {key: value for key, value in below.items() if key not in replaced} | above
