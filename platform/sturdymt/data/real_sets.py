"""Test sets of really noisy text. What a set's folder holds decides what it is scored with."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from os.path import expanduser
from pathlib import Path
from typing import NamedTuple

from sturdymt.config.corpus import CLEAN, NOISY
from sturdymt.config.data import NOISE_CORPORA
from sturdymt.config.schema import Config
from sturdymt.data import downloads
from sturdymt.data.formats.choice import format_by_suffix
from sturdymt.data.formats.corrections import read_m2
from sturdymt.data.formats.tokenised import detokenise
from sturdymt.data.noise_corpora import noise_corpus, rocs_files, rocs_lines
from sturdymt.data.own_files import aligned_file
from sturdymt.data.reader import read_aligned, read_lines
from sturdymt.data.store import Store, Stored, Summary
from sturdymt.files import write_lines
from sturdymt_models.errors import UserError
from sturdymt_models.text import normalise

VERSION = 1
REFERENCE, GOLD, TOKENS = "reference", "gold.m2", "tokens"  # further references are tokens0, tokens1 and so on

Rows = Callable[[], Iterable[tuple[str, ...]]]


class RealText(NamedTuple):
    name: str
    files: list[Path]
    roles: list[str]  # of a row's parts
    rows: Rows
    encoding: str = "utf-8"


@dataclass(frozen=True)
class RealSet:
    name: str
    split: str
    stored: Stored

    @property
    def measures(self) -> list[str]:
        held = self.stored.md5
        needs = {"clean_bleu": (CLEAN, REFERENCE), "bleu": (REFERENCE,), "clean_chrf": (CLEAN, REFERENCE)}
        needs |= {"chrf": (REFERENCE,), "consistency": (CLEAN,), "m2": (GOLD,), "errant": (GOLD,), "gleu": (TOKENS,)}
        return [measure for measure, files in needs.items() if all(file in held for file in files)]


def real_sets(store: Store, config: Config) -> list[RealSet]:
    made = _for_correction if config.corrects else _for_translation
    sets = [
        RealSet(Path(entry).name, "dev" if entry == "rocs-mt-dev" else "test", made(store, config, entry))
        for entry in dict.fromkeys(config.evaluation.real)
    ]
    if len({each.name for each in sets}) < len(sets):
        raise UserError("Two sets in evaluation.real have the same name. Rename the files of one.")
    return sets


def _for_translation(store: Store, config: Config, name: str) -> Stored:
    return _stored(store, real_text(store.root, name, config.direction, config.data.encoding), config.source)


def real_text(root: Path, name: str, direction: str, encoding: str, setting: str = "evaluation.real=") -> RealText:
    (source, target), rocs = direction.split("-"), name.removesuffix("-dev") == "rocs-mt"
    only = {"jfleg-es": "en-es", "mtnt": "en-fr"}.get(name)
    if direction != (only or direction) or ((rocs or name in NOISE_CORPORA) and source != "en"):
        raise UserError(f"{setting}{name} is for {only or 'English sources'}. Change direction={direction}.")
    if rocs:
        files, split = rocs_files(*[target] * (target in ("de", "fr", "cs"))), "test" if name == "rocs-mt" else "dev"
        return RealText(name, files, [CLEAN, NOISY, REFERENCE][: len(files)], lambda: rocs_lines(files, split))
    if name == "mtnt":
        file = downloads.by_hand("mtnt/test.en-fr.tsv")
        return RealText(name, [file], [NOISY, REFERENCE], lambda: (_mtnt(file, line) for line in read_lines(file)))
    if name == "jfleg-es":
        files = [*noise_corpus("jfleg", "test", "en")[0].files, downloads.by_hand("jfleg-es/test.es")]
        rows: Rows = lambda: ((*map(detokenise, row[:2]), row[2]) for row in read_aligned(files))  # noqa: E731
        return RealText(name, files, [CLEAN, NOISY, REFERENCE], rows)
    if name in NOISE_CORPORA:
        texts = noise_corpus(name, "test", "en")
        files = [file for text in texts for file in text.files]
        return RealText(name, files, [CLEAN, NOISY], lambda: (pair for text in texts for pair in text.read()))
    prefix = root / expanduser(name)
    suffixes = {CLEAN: CLEAN, NOISY: NOISY, REFERENCE: target}
    own = {role: found for role, suffix in suffixes.items() if (found := aligned_file(prefix, suffix))}
    if NOISY not in own or len(own) < 2:
        raise UserError(
            f"{setting}{name} needs the file {prefix}.noisy, and its translation in .{target} or its clean form "
            "in .clean.\nThe public sets are rocs-mt, rocs-mt-dev, jfleg-es, mtnt and the noise corpora."
        )
    return RealText(prefix.name, [*own.values()], [*own], lambda: read_aligned([*own.values()], encoding), encoding)


def _for_correction(store: Store, config: Config, name: str) -> Stored:
    if name == "jfleg":
        files = [downloads.published(f"jfleg/test.{part}") for part in ("src", "ref0", "ref1", "ref2", "ref3")]
        roles = [NOISY, TOKENS, *(f"{TOKENS}{number}" for number in range(4))]
        text = RealText(name, files, roles, lambda: ((detokenise(row[0]), *row) for row in read_aligned(files)))
        return _stored(store, text, "en")
    if name == "cweb":
        files = [downloads.published(f"cweb/CWEB-{half}.test.m2") for half in "GS"]
    elif name == "conll2014":
        files = [downloads.by_hand("conll2014/official-2014.combined.m2")]
    elif not (
        files := [file for file in [store.root / expanduser(name)] if file.is_file() and format_by_suffix(file) == "m2"]
    ):
        raise UserError(
            f"For error correction, evaluation.real takes cweb, jfleg, conll2014 or an .m2 file, not {name}."
        )
    if not find_spec("errant"):
        raise UserError(f"Scoring on {name} needs ERRANT. Install it with: pip install 'sturdymt[gec]'")

    def build(folder: Path) -> Summary:
        write_lines(folder / GOLD, (line for file in files for line in (*read_lines(file), "")))
        sources = [detokenise(" ".join(sentence.tokens)) for file in files for sentence in read_m2(file)]
        return _write(folder, name, [NOISY], zip(sources), "en")

    return store.get(f"real/{Path(name).name}", {"version": VERSION, "gold": [*map(store.source_md5, files)]}, build)


def _mtnt(file: Path, line: str) -> tuple[str, ...]:
    if len(fields := line.split("\t")) != 3:
        raise UserError(f"{file} must have an id, a comment and its translation on each line, with TABs between.")
    return tuple(fields[1:])


def _stored(store: Store, text: RealText, lang: str) -> Stored:
    name, files, roles, rows, encoding = text
    inputs = {"version": VERSION, "files": [*map(store.source_md5, files)], "roles": roles, "encoding": encoding}
    return store.get(f"real/{name}", inputs | {"lang": lang}, lambda folder: _write(folder, name, roles, rows(), lang))


def _write(folder: Path, name: str, roles: list[str], rows: Iterable[tuple[str, ...]], lang: str) -> Summary:
    from sturdymt_models.noise.learned.restoring import edit_rate

    texts = dict(zip(roles, zip(*(map(normalise, row) for row in rows), strict=True), strict=False))
    if not any(texts.get(NOISY, ())):
        raise UserError(f"The set {name} has no text. Check evaluation.real.")
    for role, lines in texts.items():
        write_lines(folder / role, lines)
    rate = {"edit_rate": edit_rate(texts[CLEAN], texts[NOISY], lang)} if CLEAN in texts else {}
    return {"lines": len(texts[NOISY])} | rate
