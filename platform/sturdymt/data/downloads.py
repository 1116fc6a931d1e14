"""Public data sets, from their publishers or from a local mirror.

The cache is laid out like a mirror, so a copy of it serves a machine that has no network.
"""

import os
import posixpath
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO

from sturdymt.data.archives import ARCHIVES, Packed
from sturdymt.data.formats.sgml import sgml_segments
from sturdymt.files import write_lines, written_aside
from sturdymt_models.errors import UserError, unknown

LANGUAGES = ("en", "de", "fr", "cs")
MULTI30K_SPLITS = {"train": "train", "dev": "val", "test": "test_2016_flickr"}
TATOEBA_CODES = {"de": "deu", "es": "spa"}
TIMEOUT_SECONDS = 30.0

# Pinned to commits, so that the checksums stay true.
GITHUB = "https://raw.githubusercontent.com"
ADDRESSES = {
    "natural-noise": f"{GITHUB}/ybisk/charNMT-noise/590cd5430e30452114393bd1f9499bbc60d03805/noise",
    "multi30k": f"{GITHUB}/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw",
}
# Of the bytes as published: the error lists are plain text, Multi30k is gzipped.
SHA256 = {
    "natural-noise/en.natural": "5680fcaefb6ee002c4dcf6a2f5445ebb2eb41138a758d4cbbe7480c6496e3cb3",
    "natural-noise/de.natural": "eab42d70009e39f15c2ca0ac2e0eb9c6b2b38095c701f144d5cb109cca76fff7",
    "natural-noise/fr.natural": "bc2553cd7c3f4a85b5ecc05bbe0144512d13ec653dfa78827e1fa642a34c48a2",
    "natural-noise/cs.natural": "8a83db2e13ec2abb021b762caf9b66101b7411a80e94ab8e2e4ab2337ea265db",
    "multi30k/train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    "multi30k/train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    "multi30k/train.fr.gz": "622e75069e9f4c577425c4f277116ce66e63a2401c0a2312d90073cb12379a3c",
    "multi30k/train.cs.gz": "a65adb8b32e3bc664f21ecba7a6e7f6950fd1f405e135f7c312faabdb6255077",
    "multi30k/val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
    "multi30k/val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    "multi30k/val.fr.gz": "ca3106f1a72390591d25f6c45cb4cd39dec4cd3f123e099748a3ce5256c160e9",
    "multi30k/val.cs.gz": "b63226e05c4bd5dd6a42897d74b86a1b9d2c31498252c572b1ea7f7996927fcc",
    "multi30k/test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
    "multi30k/test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
    "multi30k/test_2016_flickr.fr.gz": "6d326e188d259fb1d04ac19eae3af956559b3a0b93d7635e56c90987c40c8b90",
    "multi30k/test_2016_flickr.cs.gz": "200a4a74cc9560f051924abb9803be008d1908d77f747e9141aeb86dfd2797f1",
}

# What must be fetched by hand, and where.
BY_HAND = {
    "lang8": "Lang-8 needs registration. Get lang-8-en-1.0 from https://sites.google.com/site/naistlang8corpora/",
    "conll2014": "Get CoNLL-2014 from https://www.comp.nus.edu.sg/~nlp/conll14st/conll14st-test-data.tar.gz (noalt/)",
    "mtnt": "Get MTNT from https://github.com/pmichel31415/mtnt/releases/download/v1.1/MTNT.1.1.tar.gz (test/)",
    "jfleg-es": "Get the Spanish translation of JFLEG's test set from https://bitbucket.org/antonis/nmt-grammar-noise",
    "eracond": "Get ErAConD from https://github.com/yuanxun-yx/eracond (data/)",
    "lexnorm2015": "Get 2015/files/lexnorm2015.tgz from https://github.com/noisy-text/noisy-text.github.io",
    "multilexnorm": "Get MultiLexNorm's English files from https://github.com/pkolachi/lexicalnormalization",
    "europarl": "Get Europarl v7 for this pair of languages from https://www.statmt.org/europarl/",
}

_allowed = ContextVar("downloads allowed", default=True)


def may_download() -> bool:
    return _allowed.get()


@contextmanager
def without_downloads() -> Iterator[None]:
    """Meanwhile, a file that is not at hand is an error. For looking at a plan."""
    token = _allowed.set(False)
    try:
        yield
    finally:
        _allowed.reset(token)


def error_list(lang: str) -> Path:
    """Belinkov and Bisk's list of real spelling errors, plain or gzipped: `word variant variant ...` on each line."""
    if lang not in LANGUAGES:
        raise UserError(
            f"There is no built-in error list for {lang!r}, only for {', '.join(LANGUAGES)}. "
            "Bring your own with --lexicon or data.lexicon."
        )
    return _locate(f"natural-noise/{lang}.natural")


def multi30k(split: str, lang: str) -> Path:
    """One language of Multi30k's `train`, `dev` (val) or `test` (test_2016_flickr) captions, plain or gzipped."""
    if split not in MULTI30K_SPLITS:
        raise unknown("Multi30k split", split, MULTI30K_SPLITS)
    if lang not in LANGUAGES:
        raise UserError(f"Multi30k has no text in {lang!r}. Choose from: {', '.join(LANGUAGES)}.")
    return _locate(f"multi30k/{MULTI30K_SPLITS[split]}.{lang}.gz")


def tatoeba(lang: str) -> Path:
    """`English<TAB>translation`. The publisher replaces its archive with each update, so no checksum can hold."""
    code = TATOEBA_CODES[lang]
    name, folder = f"tatoeba/{code}.txt", _mirror() or cache_folder()
    if path := _present(folder, name):
        return path
    raise UserError(
        f"Tatoeba has no fixed release, so it is not downloaded. Get {code}-eng.zip from "
        f"https://www.manythings.org/anki/\nand unpack its {code}.txt to {folder / name}."
    )


def published(name: str) -> Path:
    """A file of a noise corpus. published.tsv has each one's place on GitHub, and its SHA-256 if that is known."""
    rows = (line.split("\t") for line in Path(__file__).with_name("published.tsv").read_text().splitlines())
    if not (row := next((row for row in rows if row[0] == name), None)):
        return by_hand(name)
    if mirror := _mirror():
        return _from_mirror(mirror, name)
    return _download(f"{GITHUB}/{row[1]}", f"sha256:{row[2]}" if row[2:] else None, name, name)


def by_hand(name: str) -> Path:
    """A file or a folder that cannot be downloaded."""
    folder = _mirror() or cache_folder()
    if path := _present(folder, name) or (folder / name if (folder / name).is_dir() else None):
        return path
    raise UserError(f"{BY_HAND[name.partition('/')[0]]}\nand put it at {folder / name}.")


def unpacked(part: Packed) -> dict[str, Path]:
    """Each language's file."""
    if mirror := _mirror():
        return {lang: _from_mirror(mirror, name) for lang, name in part.names.items()}
    paths = {lang: cache_folder() / name for lang, name in part.names.items()}
    if missing := {part.members[lang]: path for lang, path in paths.items() if not path.is_file()}:
        published, needed = ARCHIVES[part.archive], " and ".join(part.names.values())
        archive = _download(published.url, published.checksum, f"archives/{part.archive}.tgz", needed)
        # As a stream, since seeking in gzip starts again from the top. Members' own names never become paths.
        with _keeping(needed), tarfile.open(archive, "r|gz") as members:
            for member in members:
                name = posixpath.normpath(member.name)
                if name in missing and member.isfile() and (content := members.extractfile(member)):
                    _unpack(content, missing.pop(name), name.endswith(".sgm"))
                if not missing:
                    return paths
        raise UserError(
            f"{published.url} has no {next(iter(missing))}.\nSet STURDY_DATA_MIRROR to a folder that holds {needed}."
        )
    return paths


def _unpack(content: IO[bytes], path: Path, sgml: bool) -> None:
    """A mirror holds WMT's test sets as plain text."""
    with written_aside(path, f"-{os.getpid()}") as aside:
        with aside.open("wb") as file:
            shutil.copyfileobj(content, file)
        if sgml:
            write_lines(aside, [segment.text.replace("\n", " ") for segment in sgml_segments(aside, "utf-8")])


def _mirror() -> Path | None:
    mirror = os.environ.get("STURDY_DATA_MIRROR")
    return Path(mirror).expanduser().resolve() if mirror else None


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("STURDY_CACHE") or pooch.os_cache("sturdymt")).expanduser().resolve()


def _locate(name: str) -> Path:
    if mirror := _mirror():
        return _from_mirror(mirror, name)
    folder, file = name.split("/")
    return _download(f"{ADDRESSES[folder]}/{file}", f"sha256:{SHA256[name]}", name, name)


def _present(folder: Path, plain: str) -> Path | None:
    """No checksum here: users may edit their mirror. The plain file wins, since it is the one that they can edit."""
    try:
        return next((path for path in (folder / plain, folder / f"{plain}.gz") if path.is_file()), None)
    except OSError as error:
        raise UserError(f"Cannot read {folder / plain}: {error.strerror}. Check STURDY_DATA_MIRROR.") from error


def _from_mirror(mirror: Path, name: str) -> Path:
    plain = name.removesuffix(".gz")
    if path := _present(mirror, plain):
        return path
    cause = f"{mirror} has no {plain} or {plain}.gz" if mirror.is_dir() else f"{mirror} is not a folder"
    raise UserError(f"{cause}. Put {plain} under STURDY_DATA_MIRROR, or unset that variable to download it.")


def _download(url: str, checksum: str | None, name: str, needed: str) -> Path:
    """To `name` in the cache. `needed` is what a mirror would hold in its place."""
    import pooch
    import requests

    def downloader(*arguments: object) -> None:
        if not _allowed.get():
            raise UserError(f"{url} has not been downloaded yet.")
        pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=1 << 16)(*arguments)

    path, advice = cache_folder() / name, f"Try again, or set STURDY_DATA_MIRROR to a folder that holds {needed}."
    with _keeping(needed):
        try:
            # pooch downloads to a temporary file and renames it only once the checksum matches.
            return Path(pooch.retrieve(url, checksum, path.name, path.parent, downloader=downloader))
        except requests.HTTPError as error:
            status = error.response.status_code if error.response is not None else "error"
            raise UserError(f"Could not download {url}: HTTP {status}.\n{advice}") from error
        except requests.RequestException as error:
            raise UserError(f"Could not download {url}: the connection failed or timed out.\n{advice}") from error
        except ValueError as error:
            raise UserError(f"The download of {url} has the wrong checksum, and was deleted.\n{advice}") from error


@contextmanager
def _keeping(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot keep {name} in {cache_folder()}: {error.strerror or 'permission denied'}.\n"
            "Set STURDY_CACHE to a folder that you can write to, or STURDY_DATA_MIRROR to one that holds the file."
        ) from error
