"""Any kind of noise as a `Noiser`, with the stored error list or noise model behind it."""

from collections.abc import Iterable, Mapping
from os.path import expanduser
from pathlib import Path

from sturdymt.config.schema import Config
from sturdymt.data.error_lists import error_lists
from sturdymt.data.noise_models import NoiseCard, load_noiser, stored_noise_model
from sturdymt.data.reader import read_lines
from sturdymt.data.store import Store, Stored
from sturdymt.plugins import load_plugin, plugin_hashes
from sturdymt_models.noise.kinds import LEARNED_KINDS, VERSION, Mixture, make_kind
from sturdymt_models.noise.lexicon import Lexicon
from sturdymt_models.noise.mixtures import list_kinds, own_kinds
from sturdymt_models.noise.noiser import Noiser, word_noiser

Trained = Mapping[str, Path]  # the folders of the noise models that the sweep has made, by kind


def own_noise_model(root: Path, config: Config, kind: str) -> Path | None:
    """The user's, if it is of this kind."""
    if not config.noise.model:
        return None
    folder = root / expanduser(config.noise.model)
    return (
        folder
        if NoiseCard.read(folder, config.noise.kind if config.noise.kind in LEARNED_KINDS else None).kind == kind
        else None
    )


def noise_source(store: Store, config: Config, corpus: Stored, kind: str, trained: Trained) -> Stored | None:
    if kind not in LEARNED_KINDS:
        return error_lists(store, config, corpus, kind)
    folder = own_noise_model(store.root, config, kind) or trained[kind]
    return stored_noise_model(store, folder, kind, config.language(config.source))


def kind_inputs(config: Config, kind: str, source: Stored | None) -> dict[str, object]:
    """All that decides what a kind of noise does. A setting at its default stays out, so older keys still hold."""
    names = [*source.md5] if source and kind in LEARNED_KINDS else [f"{name}.txt" for name in list_kinds(kind)]
    files = source and "+".join(source.md5[name] for name in names)
    inputs: dict[str, object] = {
        "noise_version": VERSION,
        "kind": kind,
        "lang": config.language(config.source),
        "list": files,
    }
    return inputs if config.noise.protect else inputs | {"protect": False}


def own_code(root: Path, kind: str) -> dict[str, object]:
    """The source of a user's kinds is one more input of the text that they make."""
    return {"plugins": hashes} if (hashes := plugin_hashes(root, *own_kinds(kind))) else {}


def load_kind(root: Path, config: Config, kind: str, source: Stored | None) -> Mixture:
    for target in own_kinds(kind):
        load_plugin(root, target)
    files = {name: root / source.path / f"{name}.txt" for name in list_kinds(kind)} if source else {}
    lists = {name: Lexicon.parse(read_lines(file)) for name, file in files.items()}
    return make_kind(kind, config.language(config.source), lists, config.noise.protect)


def noiser_at_rate(
    root: Path, config: Config, kind: str, source: Stored | None, lines: Iterable[str], rate: float, seed: int
) -> Noiser:
    if not (source and kind in LEARNED_KINDS):
        return word_noiser(load_kind(root, config, kind, source), lines, rate, seed)
    noiser = load_noiser(root / source.path, seed, config.noise.protect)
    noiser.calibrate(lines, rate)
    return noiser
