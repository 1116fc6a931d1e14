"""What all sections of the settings share."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _as_list(value: object) -> object:
    """`a,b` and `[a,b]` as text mean the same as a YAML list."""
    if isinstance(value, list | tuple):
        return value
    return [item.strip() for item in str(value).removeprefix("[").removesuffix("]").split(",") if item.strip()]


Listed = BeforeValidator(_as_list)
Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=1 << 32)]
Name = Annotated[str, Field(pattern=r"^\w[\w.-]{0,63}$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)
