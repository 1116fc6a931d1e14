"""The error list, split once into errors that training may see and errors that it never does."""

from pathlib import Path

from sturdymt.config.schema import Config
from sturdymt.data.noise_lists import read_lexicon
from sturdymt.data.reader import read_lines
from sturdymt.data.sources import find_error_list
from sturdymt.data.store import Store, Stored, Summary
from sturdymt.files import write_lines
from sturdymt_models.noise.kinds import LIST_KINDS, VERSION, NoiseKind, make_kind


def error_lists(store: Store, config: Config, corpus: Stored, kind: str) -> Stored | None:
    """Holds `natural.txt` and `natural-unseen.txt`. None for a kind that needs no list."""
    if kind not in LIST_KINDS:
        return None
    whole, text = find_error_list(store, config), f"train.{config.source}"

    def build(folder: Path) -> Summary:
        halves = read_lexicon(whole, "utf-8").split(read_lines(store.root / corpus.path / text))
        for name, half in zip(LIST_KINDS, halves, strict=True):
            write_lines(folder / f"{name}.txt", half.lines())
        return {name: sum(1 for _ in half.pairs()) for name, half in zip(LIST_KINDS, halves, strict=True)}

    inputs = {"version": VERSION, "list": store.source_md5(whole), "text": corpus.md5[text]}
    return store.get(f"errors/{config.source}", inputs, build)


def kind_inputs(kind: str, lang: str, errors: Stored | None) -> dict[str, object]:
    """All that decides what a kind of noise does."""
    return {"noise_version": VERSION, "kind": kind, "lang": lang, "list": errors and errors.md5[f"{kind}.txt"]}


def load_kind(root: Path, kind: str, lang: str, errors: Stored | None) -> NoiseKind:
    lexicon = read_lexicon(root / errors.path / f"{kind}.txt", "utf-8") if errors else None
    return make_kind(kind, lang, lexicon)
