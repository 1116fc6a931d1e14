"""Finds the files that a user's entry in `data.train`, `data.dev` or `data.test` means."""

import glob
from collections.abc import Sequence
from os.path import expanduser
from pathlib import Path

from sturdymt.config.data import Entry
from sturdymt.data.formats.choice import format_by_suffix
from sturdymt.data.reader import COMPRESSIONS
from sturdymt_models.errors import UserError

_AFTER_LANGUAGE = [f"{kind}{packed}" for kind in ("", ".txt", ".sgm", ".xml") for packed in ("", *COMPRESSIONS)]


def own_files(root: Path, key: str, entry: Entry, languages: Sequence[str]) -> list[list[Path]]:
    """Each item is one file with both languages, or a file for each. `key` is the setting, for messages."""
    if isinstance(entry, dict):
        return [[_named(root, key, entry, lang) for lang in languages]]
    path = root / expanduser(entry)
    aligned = [aligned_file(path, lang) for lang in languages]
    if path.is_file() and (format_by_suffix(path) or None in aligned):
        return [[path]]
    if None not in aligned:
        return [[file for file in aligned if file]]
    if "*" in entry and (matches := sorted(glob.glob(expanduser(entry), root_dir=root))):  # noqa: PTH207
        return [[root / match] for match in matches]
    if path.is_dir() and not any(aligned):
        raise UserError(f"{path} is a folder. Set {key} to a file in it, or to a pattern such as {path.name}/*.csv.")
    if "*" in entry or format_by_suffix(path):
        raise UserError(f"There is no file {path}. Check {key}.")
    lang = languages[aligned.index(None)]
    raise UserError(
        f"There is no file {path}.{lang}. {key} is the path before .{lang}, a file with both languages, or a public "
        f"set such as newstest2014; or name the file with {key}.{lang}."
    )


def aligned_file(prefix: Path, lang: str) -> Path | None:
    return next((path for suffix in _AFTER_LANGUAGE if (path := Path(f"{prefix}.{lang}{suffix}")).is_file()), None)


def aligned_prefix(file: Path, lang: str) -> Path | None:
    """The reverse of `aligned_file`."""
    ends = (f".{lang}{suffix}" for suffix in _AFTER_LANGUAGE)
    return next((Path(str(file).removesuffix(end)) for end in ends if file.name.endswith(end)), None)


def _named(root: Path, key: str, files: dict[str, str], lang: str) -> Path:
    if lang not in files:
        raise UserError(f"{key} has no file for {lang!r}. Set {key}.{lang}, or change direction.")
    path = root / expanduser(files[lang])
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check {key}.{lang}.")
    return path
