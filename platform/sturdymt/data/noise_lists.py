"""Reads error lists: a user's own, or the published one for a language."""

from pathlib import Path

from sturdymt.data.reader import read_lines
from sturdymt_models.errors import UserError
from sturdymt_models.noise.lexicon import Lexicon


def read_lexicon(path: str | Path, encoding: str = "utf-8") -> Lexicon:
    lines = list(read_lines(path, encoding))
    try:
        lexicon = Lexicon.parse(lines)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    if not lexicon:
        raise UserError(f"The error list {path} holds no errors. Write each line as `word variant variant ...`.")
    return lexicon


def published_lexicon(lang: str) -> Lexicon:
    # Only the list kinds pay for loading the downloader.
    from sturdymt.data.downloads import error_list

    return read_lexicon(error_list(lang))
