"""Settings to a typed `Config`: Hydra composes the chosen presets, then the user's values go on top."""

from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError
from yaml import YAMLError

from sturdymt.config.schema import Config
from sturdymt.config.settings import FIELDS, GROUPS, Settings
from sturdymt_models.errors import UserError, unknown

_BUILT_IN = Path(__file__).parent / "groups"
_LOSS_WEIGHTS = ("method.alpha", "method.beta")


def make_config(settings: Settings, presets: Path) -> Config:
    """`presets` is the workspace's folder of further presets, laid out as GROUP/NAME.yaml."""
    tree = deepcopy(_compose(tuple((group, str(settings[group])) for group in GROUPS if group in settings), presets))
    for key, value in settings.items():
        if key in GROUPS or (key in _LOSS_WEIGHTS and key.removeprefix("method.") not in tree["method"]):
            continue
        *sections, name = key.split(".")
        branch = tree
        for section in sections:
            if not isinstance(branch.get(section), dict):
                branch[section] = {}
            branch = branch[section]
        branch[name] = value
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        raise _explain(error) from None


@cache
def _compose(choices: tuple[tuple[str, str], ...], presets: Path) -> dict[str, Any]:
    for group, choice in choices:
        names = {file.stem for folder in (_BUILT_IN, presets) for file in (folder / group).glob("*.yaml")}
        if choice not in names:
            raise unknown(group, choice, names)
    overrides = [f"{group}={_quoted(choice)}" for group, choice in choices]
    if presets.is_dir():
        overrides.append(f"hydra.searchpath=[{_quoted(str(presets))}]")
    try:
        with initialize_config_dir(str(_BUILT_IN), version_base="1.3"):
            return cast(dict[str, Any], OmegaConf.to_container(compose("config", overrides), resolve=False))
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise UserError(f"A preset in {presets} cannot be read: {' '.join(str(error).split())[:300]}") from None


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "\\'") + "'"


def _explain(errors: ValidationError) -> UserError:
    error = errors.errors()[0]
    key, problem = ".".join(map(str, error["loc"][:2])), error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        return unknown("setting", key, FIELDS)
    if error["type"] == "missing":
        return UserError(f"{key} is not set. Give it a value in the preset, or as {key}=VALUE.")
    if key not in FIELDS:
        return UserError(f"{problem}.")
    if error["type"] == "string_pattern_mismatch":
        problem = "use up to 64 letters, digits, dots, dashes and underscores"
    shown = error["input"] if isinstance(error["input"], str | float | int | None) else "…"
    return UserError(f"{key}={shown} is not allowed: {problem.replace('Input should', 'it must')}.")
