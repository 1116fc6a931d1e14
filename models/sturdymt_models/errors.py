"""The error that commands print without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Something that the user can put right. The message names the cause and the fix, in a line or two."""


def unknown(what: str, name: str, valid: Iterable[str]) -> UserError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = sorted(valid)
    if nearest := get_close_matches(name, names, n=1):
        return UserError(f"Unknown {what} {name!r}. Did you mean {nearest[0]!r}?")
    if len(names) > 12:  # dotted settings: their sections are enough
        names = sorted({name.partition(".")[0] for name in names})
    return UserError(f"Unknown {what} {name!r}. Choose from: {', '.join(names)}.")
