"""Mixtures as users write them, `natural:2+swap+key:0.5`. They hold no commas, which would widen a sweep's grid."""

import re
from fractions import Fraction
from math import gcd, lcm

from sturdymt_models.errors import UserError, unknown
from sturdymt_models.noise.kinds import CONFUSE, KINDS, LEARNED_KINDS, LIST_KINDS

_MAX_WEIGHT = 10**9
_NUMBER = re.compile(r"[0-9]{1,20}(\.[0-9]{1,20})?|\.[0-9]{1,20}")
_CLASS = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+")
_FORM = "Join kinds with +, each with an optional weight above 0, as in natural:2+swap+key:0.5."


def weights(mixture: str) -> dict[str, int]:
    """The kinds in alphabetical order, with the smallest whole weights that keep their proportions."""
    given: dict[str, Fraction] = {}
    for part in mixture.split("+"):
        name, colon, weight = (piece.strip() for piece in part.partition(":"))
        if not name or re.search(r"[\s,;=*]", name):
            raise UserError(f"Cannot read the noise kind {mixture!r}. {_FORM}")
        if name not in KINDS and not _CLASS.fullmatch(name):
            raise unknown("noise kind", name, KINDS)
        if colon and not (_NUMBER.fullmatch(weight) and Fraction(weight)):
            raise UserError(f"{weight!r} cannot be the weight of {name}. {_FORM}")
        given[name] = given.get(name, 0) + Fraction(weight or 1)
    if len(given) > 1 and (learned := given.keys() & LEARNED_KINDS):
        raise UserError(
            f"{min(learned)} noise rewrites whole sentences, so it cannot be part of a mixture. Use it alone."
        )
    unit = Fraction(gcd(*(w.numerator for w in given.values())), lcm(*(w.denominator for w in given.values())))
    if max(given.values()) / unit > _MAX_WEIGHT:
        raise UserError(f"The weights in {mixture!r} have too many digits. Round them.")
    return {name: int(given[name] / unit) for name in sorted(given)}


def canonical(mixture: str) -> str:
    """The one spelling of all equal mixtures. A kind alone is its name."""
    return "+".join(name if weight == 1 else f"{name}:{weight}" for name, weight in weights(mixture).items())


def slug(mixture: str) -> str:
    """For the names of folders and metrics: DVC reads `:` as the start of a stage's name, and MLflow refuses `+`."""
    return mixture.replace(":", "").replace("+", "_")


def list_kinds(mixture: str) -> list[str]:
    """Those of its kinds that take their errors from a list."""
    return [name for name in weights(mixture) if name in (*LIST_KINDS, CONFUSE)]


def own_kinds(mixture: str) -> list[str]:
    """Those that are a user's classes, as MODULE.CLASS."""
    return [name for name in weights(mixture) if name not in KINDS]


def needs_list(mixture: str) -> bool:
    """Whether it needs a list of people's errors."""
    return not weights(mixture).keys().isdisjoint(LIST_KINDS)
