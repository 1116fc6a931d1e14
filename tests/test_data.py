"""The data stages and the keys that follow from them, on a real DVC repository."""

import gzip
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sturdymt.data.stream import BatchOrder, Stream
from sturdymt_models.errors import UserError

METHODS = {"baseline", "continued", "ft", "taft", "cd", "dcd"}


def append(name, line):
    with Path("corpus", name).open("a") as file:
        file.write(f"{line}\n")


def changed(before, after):
    return {trial.config.method.name for trial in after if trial.key not in {old.key for old in before}}


def kinds(made):
    return {f"{stored.path.parent.name}/{stored.path.name.rpartition('-')[0]}" for stored in made}


def test_bad_pairs_are_dropped_and_counted(planned, own_corpus):
    dev, test = (Path("corpus", name).read_text().split("\n")[0] for name in ("dev.de", "test.en"))
    pairs = [("", "Blank."), ("Leer.", " \t"), ("a" * 2001, "Long."), (f"{dev} ", "Other."), ("Anders.", test)]
    for de, en in [*pairs, ("x " * 300, "Many tokens."), ("Ein\tTab\x85und\u2028mehr", "<s> NA")]:
        append("train.de", de)
        append("train.en", en)
    data = planned(*own_corpus)[0][0].data
    assert data.corpus.summary == {"train": 302, "dev": 20, "test": 20, "test_also_in_dev": 0, "held_out": 0} | {
        **dict.fromkeys(("dropped_missing_language", "dev_missing_language", "test_missing_language"), 0),
        "dropped_blank": 2,
        "dropped_too_long": 1,
        "dropped_in_dev_or_test": 2,
    }
    assert data.vocabulary.summary["dropped_too_long"] == 1
    assert (data.corpus.path / "train.de").read_text().endswith("\nEin Tab und mehr\n")
    assert (data.corpus.path / "train.en").read_text().endswith("\n<s> NA\n")


def test_a_corpus_as_users_save_it_gives_the_same_models(planned, own_corpus):
    before, _ = planned(*own_corpus)
    for path in Path("corpus").glob("*.??"):
        text = "\ufeff" + unicodedata.normalize("NFD", path.read_text()).rstrip("\n").replace("\n", " \t\r\n")
        Path(f"{path}.gz").write_bytes(gzip.compress(text.encode()))
        path.unlink()
    after, made = planned(*own_corpus)
    assert (changed(before, after), kinds(made)) == (set(), {"corpus/files-de-en"})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: append("train.en", "One more."), r"train.de has 300 and .*train.en has 301"),
        (lambda: Path("corpus/dev.en").unlink(), r"There is no file .*corpus/dev.en. data.dev is the path before"),
        (
            lambda: [shutil.copy(f"corpus/dev.{x}", f"corpus/test.{x}") for x in ("de", "en")],
            "20 test pairs are also in",
        ),
        (lambda: Path("corpus/errors.txt").write_text("zebra zerba zbera"), "natural noise can change no word"),
        (lambda: Path("corpus/errors.txt").unlink(), "Check data.lexicon"),
        (lambda: Path("corpus/test.de").write_bytes(b"B\xe4r\n"), r"test.de, line 1: not valid utf-8.*data.encoding"),
        (lambda: [Path(f"corpus/dev.{lang}").write_text("") for lang in ("de", "en")], "The dev set has no text"),
        (lambda: [shutil.copy(f"corpus/train.{x}", f"corpus/dev.{x}") for x in ("de", "en")], "300 are in dev or test"),
    ],
)
def test_a_bad_corpus_is_refused_and_leaves_no_part_behind(planned, own_corpus, spoil, message):
    spoil()
    with pytest.raises(UserError, match=message):
        planned(*own_corpus)
    assert not list(Path("data").rglob(".*.partial"))


def test_a_setting_remakes_only_what_depends_on_it(planned, own_corpus):
    before, _ = planned(*own_corpus)
    noisy, frozen = {"ft", "taft", "cd", "dcd"}, {"noisy/train-de-natural"}
    for setting, models, data in [
        ("seed=1", set(), set()),
        ("method.beta=0.3", {"cd", "dcd"}, set()),
        ("finetune.lr=1e-4", METHODS - {"baseline"}, set()),
        ("train.steps=9", METHODS, set()),
        ("noise.sentences=0.9", noisy, frozen),
        ("noise.fresh=true", noisy, set()),
        ("seed=2", METHODS, frozen),
        ("segmentation.size=390", METHODS, {"vocabulary/bpe-de-en", *frozen}),
        ("train.checkpoint_every=3", set(), set()),
        ("cluster.accumulation=2", set(), set()),
        ("decoding.beam=2", set(), set()),
        ("evaluation.kinds=[natural,swap]", set(), {"noisy/dev-de-swap-0.2", "noisy/test-de-swap-0.2"}),
    ]:
        after, made = planned(*own_corpus, setting)
        assert (changed(before, after), kinds(made)) == (models, data), setting


def test_a_line_remakes_only_what_depends_on_it(planned, own_corpus):
    first, _ = planned(*own_corpus)
    append("test.de", "Ein neuer Satz.")
    append("test.en", "A new sentence.")
    second, made = planned(*own_corpus)
    assert changed(first, second) == set()
    assert kinds(made) == {"corpus/files-de-en", "noisy/test-de-natural-0.2", "noisy/test-de-key-0.2"}

    train = Path("corpus/train.en")
    train.write_text(train.read_text().replace(".\n", "!\n", 1))
    third, made = planned(*own_corpus)
    assert changed(second, third) == METHODS
    assert kinds(made) == {"corpus/files-de-en", "vocabulary/bpe-de-en"}  # the source side is as it was

    errors = Path("corpus/errors.txt")
    errors.write_text(errors.read_text().replace("x ", "y ").replace(" q", " j"))
    assert changed(third, planned(*own_corpus)[0]) == {"ft", "taft", "cd", "dcd"}


def test_models_that_would_be_scored_on_different_text_share_no_table(workspace, planned, own_corpus):
    Path("corpus/other.txt").write_text("der dre red\ndie dei eid\n")
    Path("sweeps/methods.yaml").write_text("grid:\n  method: ft\n  data.lexicon: [corpus/errors.txt, corpus/other.txt]")
    with pytest.raises(UserError, match="would be scored on other text"):
        planned(*(setting for setting in own_corpus if "lexicon" not in setting))


def test_both_directions_share_the_corpus_and_the_vocabulary(planned):
    planned("direction=de-en")
    assert {stored.path.parent.name for stored in planned("direction=en-de")[1]} == {"noisy"}


def test_the_code_of_a_plugin_is_an_input(workspace, own_corpus, run):
    Path("shared_part.py").write_text("WEIGHT = 2.0\n")
    Path("mine.py").write_text(
        "from shared_part import WEIGHT\nfrom sturdymt_models.objectives.translation import Translation\n"
        "class Mine(Translation):\n"
        "    def __init__(self, model, label_smoothing, power):\n"
        "        super().__init__(model, label_smoothing)\n"
        "        self.weights = {'translation': WEIGHT**power}\n"
    )
    Path("conf/method").mkdir(parents=True)
    Path("conf/method/mine.yaml").write_text("name: mine\n_target_: mine.Mine\noptions: {power: 2}\n")
    first = run(".", "sturdy", "train", *own_corpus, "method=mine").stdout.strip()
    assert Path(first).parent.name.startswith("mine-de-en-")
    dry_run = ("sturdy", "sweep", "methods", *own_corpus, "method=mine", "--dry-run")
    assert "baselines: 1, trials: 1, cached: 2" in run(".", *dry_run).stdout
    Path("shared_part.py").write_text("WEIGHT = 3.0\n")
    wrong = run(".", "sturdy", "train", *own_corpus, "method=mine", "method._target_=mine.Yours", check=False)
    assert wrong.stderr.startswith("error: mine.Yours cannot be built")
    assert "baselines: 1, trials: 1, cached: 1" in run(".", *dry_run).stdout


def test_stored_data_is_tracked_and_an_edit_to_it_is_undone(planned, own_corpus, run):
    (trial, *_), made = planned(*own_corpus)
    files = [f"{stored.path}.dvc" for stored in made]
    assert run(".", "dvc", "status", "--json", *files).stdout.strip() == "{}"
    path = trial.data.corpus.path / "train.de"
    text = path.read_text()
    path.write_text("Edited.\n")
    assert kinds(planned(*own_corpus)[1]) == {"corpus/files-de-en"}
    assert path.read_text() == text


def test_training_never_sees_an_unseen_error(workspace, planned, own_corpus):
    trial = planned(*own_corpus, "method=ft", "noise.rate=0.5", "evaluation.kinds=[natural,natural-unseen]")[0][-1]

    def errors(stored, file):
        noisy, clean = ((folder.path / file).read_text().lower().split() for folder in (stored, trial.data.corpus))
        return {(a.strip(".,"), b.strip(".,")) for a, b in zip(clean, noisy, strict=True) if a != b}

    trained = errors(trial.data.noisy, "train.de")
    tested = {c.noise: errors(c.stored, c.file) for c in trial.data.conditions if c.split == "test"}
    assert len(tested["natural-unseen"]) > 10
    assert not tested["natural-unseen"] & trained
    assert len(tested["natural"] & trained) > 10


def test_fresh_noise_starts_as_the_frozen_set_and_then_differs(workspace, planned, own_corpus):
    trials = planned(*own_corpus, "method=ft", "noise.fresh=false,true", "train.batch_tokens=100000")[0][1:]
    frozen, fresh = (Stream(workspace.root, trial.config, trial.data) for trial in trials)
    for field in ("source", "corrections", "target", "clean_source"):
        assert getattr(fresh.part(0, 0, 1), field).tolist() == getattr(frozen.part(0, 0, 1), field).tolist()
    assert sorted(frozen.part(1, 0, 1).source.tolist()) == sorted(frozen.part(0, 0, 1).source.tolist())
    second = fresh.part(1, 0, 1)
    assert sorted(second.source.tolist()) != sorted(fresh.part(0, 0, 1).source.tolist())
    assert fresh.part(1, 1, 3).source.tolist() == second.source.tolist()[1::3]
    texts = (
        fresh.sides.target.decode(rows.tolist()) for rows in (second.source, second.clean_source, second.corrections)
    )
    noisy = 0
    for source, clean, corrections in zip(*texts, strict=True):
        wrong = [word.strip(".,") for word, seen in zip(clean.split(), source.split(), strict=True) if word != seen]
        assert wrong == corrections.split()
        assert len(wrong) <= 1
        noisy += len(wrong)
    assert noisy == pytest.approx(150, abs=30)


def test_length_is_checked_after_noise(workspace, planned, own_corpus):
    settings = ("method=ft", "noise.rate=1", "segmentation.max_tokens=40", "train.batch_tokens=100000")
    trial = planned(*own_corpus, *settings)[0][-1]
    batch = Stream(workspace.root, trial.config, trial.data).part(0, 0, 1)
    dropped = trial.data.noisy.summary["dropped_too_long"]
    assert dropped > trial.data.vocabulary.summary["dropped_too_long"]
    assert len(batch) == len(batch.target) == 300 - dropped
    assert batch.source.lengths.max() <= 40


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 30)), max_size=60), st.integers(16, 200))
def test_each_epoch_holds_each_usable_line_once(pairs, batch_tokens):
    source, target = np.array([(3, 4), *pairs]).T
    usable = np.flatnonzero(np.maximum(source, target) <= 25).tolist()
    order, epochs, index = BatchOrder(source, target, 25, batch_tokens, (1,)), [[], []], 0
    while (batch := order.at(index))[0] < 2:
        epochs[batch[0]] += batch[1].tolist()
        assert 0 < (np.maximum(source, target)[batch[1]] + 1).sum() <= batch_tokens + 26
        index += 1
    assert sorted(epochs[0]) == sorted(epochs[1]) == usable
    assert BatchOrder(source, target, 25, batch_tokens, (1,)).at(index)[1].tolist() == batch[1].tolist()


def test_multi30k_reaches_every_rate_of_the_grid(planned, mirror):
    data = planned("data=multi30k", "direction=de-en")[0][-1].data
    summary = data.corpus.summary
    assert (summary["dev"], summary["test"]) == (1014, 1000)
    assert summary["train"] + summary["dropped_in_dev_or_test"] == 29000
    assert len(data.conditions) == 2 + 1 + 4 * 4
    assert all(abs(c.achieved_rate - c.rate) < 0.001 for c in data.conditions)
