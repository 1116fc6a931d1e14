"""The form in which a model sees text."""

import unicodedata


def normalise(text: str) -> str:
    """Compose accents, make each run of white space one space, and trim the ends."""
    return " ".join(unicodedata.normalize("NFC", text).split())
