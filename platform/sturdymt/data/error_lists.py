"""The error list, split once into errors that training may see and errors that it never does."""

from pathlib import Path

from sturdymt.config.noise import check_whole_list
from sturdymt.config.schema import Config
from sturdymt.data.noise_lists import read_lexicon
from sturdymt.data.reader import read_lines
from sturdymt.data.sources import find_error_list
from sturdymt.data.store import Store, Stored, Summary
from sturdymt.files import write_lines
from sturdymt_models.noise.kinds import CONFUSE, LIST_KINDS, VERSION
from sturdymt_models.noise.mixtures import list_kinds, needs_list


def error_lists(store: Store, config: Config, corpus: Stored, kind: str) -> Stored | None:
    """Holds the lists that `kind` needs as KIND.txt. With `natural` comes `natural-unseen`, unless it stays whole."""
    if not list_kinds(kind):
        return None
    text, whole = store.root / corpus.path / f"train.{config.noised_side}", config.noise.whole_list
    inputs: dict[str, object] = {"version": VERSION}
    if path := needs_list(kind) and find_error_list(store, config):
        check_whole_list(config.noise, config.evaluation)
        inputs |= {"list": store.source_md5(path)} | ({"whole": True} if whole else {"text": corpus.md5[text.name]})
    if CONFUSE in list_kinds(kind):
        inputs[CONFUSE] = corpus.md5[text.name]

    def build(folder: Path) -> Summary:
        from sturdymt_models.noise.confusions import confusions

        summary: Summary = {}
        parts = {CONFUSE: confusions(read_lines(text))} if CONFUSE in inputs else {}
        if path:
            lexicon = read_lexicon(path, "utf-8", lambda rows: summary.update(skipped_rows=len(rows)))
            parts |= zip(LIST_KINDS, [lexicon] if whole else lexicon.split(read_lines(text)), strict=False)
        for name, part in parts.items():
            write_lines(folder / f"{name}.txt", part.lines())
            summary[name] = sum(1 for _ in part.pairs())
        return summary

    return store.get(f"errors/{config.source}", inputs, build)
