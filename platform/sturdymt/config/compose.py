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

from sturdymt.config.corpus import CLEAN, NOISY
from sturdymt.config.data import Data
from sturdymt.config.schema import Config, Phase
from sturdymt.config.settings import FIELDS, GENERATOR, GROUPS, Settings, flatten, read_yaml
from sturdymt_models.errors import UserError, unknown
from sturdymt_models.noise.kinds import LEARNED_KINDS

_BUILT_IN = Path(__file__).parent / "groups"
NOT_FOR_NOISE_MODELS = ("data", "direction", "noise", "finetune.", "evaluation.", "decoding.", GENERATOR)
_LOSS_WEIGHTS = ("method.alpha", "method.beta")


def make_config(settings: Settings, presets: Path) -> Config:
    """`presets` is the workspace's folder of further presets, laid out as GROUP/NAME.yaml."""
    chosen = {group: str(settings[group]) for group in GROUPS if group in settings}
    if (name := chosen.get("model", "")).startswith("hf:"):
        chosen["model"] = "hf"
        if idle := [name for name in Phase.model_fields if f"train.{name}" in settings]:
            raise UserError(f"train.{idle[0]} has no effect on a hf model. Set finetune.{idle[0]} instead.")
        settings = flatten(read_yaml(_BUILT_IN / "pretrained.yaml")) | settings | {"model.pretrained": name[3:]}
    if learns := _compose(tuple(chosen.items()), presets)["method"].get("name") in LEARNED_KINDS:
        chosen["data"] = "files"  # the one preset that brings no model or recipe along
        settings = {key: value for key, value in settings.items() if not key.startswith(NOT_FOR_NOISE_MODELS)}
    tree = deepcopy(_compose(tuple(chosen.items()), presets))
    # A corpus's preset can hold a recipe for each kind of noise model.
    settings = flatten(tree.pop("generator", {}).get(tree["method"].get("name"), {})) | settings
    if "_target_" in tree["noise"]:
        tree["noise"]["kind"] = tree["noise"].pop("_target_")
    if "noise.sentences" in settings:
        tree["noise"].pop("rate", None)  # a preset's rate would hide it
    method, ignored = tree["method"], {}
    for key, value in settings.items():
        group, _, name = key.rpartition(".")
        if key in _LOSS_WEIGHTS and (name not in method or value is None):
            ignored[name] = "null" if value is None else value
            continue
        if (
            key in GROUPS
            or key.startswith(GENERATOR)
            or (group == "method.options" and name not in method.get("options", {}))
        ):
            continue  # a preset's name, or another method's option
        *sections, name = key.split(".")
        branch = tree
        for section in sections:
            if not isinstance(branch.get(section), dict):
                branch[section] = {}
            branch = branch[section]
        branch[name] = value
    try:
        if learns:
            corpus = Config.model_validate(tree | {"data": {"name": "none", "source": "demo"}}).corpus
            stand_in = {"train": corpus.messages} if corpus.messages else {}
            tree |= {
                "data": corpus.model_dump(include=set(Data.model_fields)) | stand_in,
                "direction": f"{CLEAN}-{NOISY}",
            }
        if ignored:  # a value is wrong even where it has no effect
            Config.model_validate(tree | {"method": method | ignored})
        return Config.model_validate(tree)
    except ValidationError as error:
        raise _explain(error) from None


@cache
def _compose(choices: tuple[tuple[str, str], ...], presets: Path) -> dict[str, Any]:
    for file in presets.glob("*/*.yaml"):
        read_yaml(file)  # for its message, if the file is not UTF-8 or not YAML
        if (_BUILT_IN / file.relative_to(presets)).exists():
            raise UserError(f"{file} has the name of a built-in preset, and would be ignored. Rename it.")
    for group, choice in choices:
        names = {file.stem for folder in (_BUILT_IN, presets) for file in (folder / group).glob("*.yaml")}
        if (group, choice) == ("noise", "natural-unseen"):
            raise UserError("natural-unseen is kept out of all training. Use noise=natural.")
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
        return UserError(f"{problem}." if error["type"] == "value_error" else f"{key} must hold `key: value` lines.")
    if error["type"] == "string_pattern_mismatch":
        problem = "use up to 64 letters, digits, dots, dashes and underscores"
    if isinstance(error["input"], list):
        return UserError(f"{key} takes one value. To try several, list them under `grid` in a sweep's file.")
    shown = error["input"] if isinstance(error["input"], str | float | int | None) else "…"
    return UserError(f"{key}={shown} is not allowed: {problem.replace('Input should', 'it must')}.")
