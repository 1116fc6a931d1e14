"""Libraries quote addresses and keys in their errors. Ours go to screens, reports and MLflow, so they pass here."""

import os
import re

from sturdymt_models.errors import UserError

_SECRET_NAME = re.compile("SECRET|PASSWORD|TOKEN$|_KEY$|ACCESS_KEY")
_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/\s]+@")
_IN_QUERY = re.compile(r"(?i)([?&][\w-]*(?:key|token|signature)=)[^\s&]+")
_SHORTEST = 6  # a shorter value, such as 1 or true, is a switch


def redact(text: str) -> str:
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value) >= _SHORTEST:
            text = text.replace(value, "***")
    return _USER_AND_PASSWORD.sub("", _IN_QUERY.sub(r"\1***", text))


def cause(error: BaseException) -> str:
    """One line that is safe to show and to store."""
    text = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    return " ".join(redact(text).split())[:600]
