"""A user's own noise kind and metric, from their workspace."""

from dataclasses import replace

import pytest

from sturdymt import api
from sturdymt.config.noise import is_column
from sturdymt.report.spreadsheet import COLUMNS
from sturdymt.sweep.graph import keyed_trial
from sturdymt_models.errors import UserError

OWN = """
from sturdymt.api import NoiseKind


class Echo(NoiseKind):
    def prepare(self, word):
        return lambda draw: word + "{tail}"


class Length:
    def __init__(self, scale):
        self.scale = scale

    def __call__(self, sources, translations, references):
        return [self.scale * len(line) for line in references]
"""


def test_a_kind_of_one_s_own_goes_into_mixtures(workspace):
    (workspace.root / "own_kind.py").write_text(OWN.format(tail="zz"))
    assert api.noise(["One, two 3."], "own_kind.Echo", 1) == ["Onezz, twozz 3."]
    mixed = " ".join(api.noise(["alpha beta gamma"] * 30, "own_kind.Echo+case", 1))
    assert "zz" in mixed and "BETA" in mixed
    for wrong, message in (
        ("own_kind.Length", "no kind of noise"),
        ("own_kind.Eco", "cannot be built"),
        ("a.B", "no module"),
    ):
        with pytest.raises(UserError, match=message):
            api.noise(["One"], wrong, 1)


def test_editing_a_kind_makes_its_text_and_its_models_anew(workspace, own_corpus, planned):
    keys = []
    for tail in ("zz", "qq"):
        (workspace.root / "own_edited.py").write_text(OWN.format(tail=tail))
        trials, made = planned(
            *own_corpus, "method=ft", "noise._target_=own_edited.Echo", "evaluation.kinds=own_edited.Echo"
        )
        keys.append([trial.key for trial in trials])
    assert keys[0][0] == keys[1][0] and keys[0][1] != keys[1][1]
    assert sorted(stored.path.name.split("-")[0] for stored in made) == ["dev", "test", "train"]


def test_a_metric_s_scores_have_one_name_wherever_the_plan_goes(workspace, own_corpus, planned, tmp_path_factory):
    """A cluster's driver has our packages beside the user's modules, and its workers have neither in their root."""
    (trial,), _ = planned(*own_corpus, "method=baseline")
    evaluation = trial.config.evaluation.model_copy(update={"metrics": {"own": {"_target_": "own_metric.Length"}}})
    config = trial.config.model_copy(update={"evaluation": evaluation})

    def name(helper, *more):
        root = tmp_path_factory.mktemp("root")
        (root / "own_metric.py").write_text(f"import own_helper\n{OWN}")
        for file in ("own_helper.py", *more):
            (root / file).write_text(helper)
        return replace(keyed_trial(root, config, trial.data, None, {}), root=root / "elsewhere").own.name("own")

    assert name("x = 1") == name("x = 1", "sturdymt.py") != name("x = 2")


def test_no_metric_can_take_the_name_of_a_column():
    assert all(map(is_column, [*COLUMNS, "bleu_char", "model_preset"])) and not is_column("bleurt")


@pytest.mark.system
def test_both_reach_the_workers_and_the_report(workspace, own_corpus, run):
    (workspace.root / "mine.py").write_text(OWN.format(tail="zz"))
    (workspace.presets / "noise").mkdir(parents=True)
    (workspace.presets / "noise/echo.yaml").write_text("_target_: mine.Echo\nrate: 0.3\nfresh: true\n")
    metric = "evaluation.metrics: {length: {_target_: mine.Length, scale: -2}}"
    (workspace.sweeps / "own.yaml").write_text(f"settings:\n  noise: echo\n  {metric}\ngrid:\n  method: [ft, sturdy]\n")
    run(workspace.root, "sturdy", "sweep", "own", *own_corpus, "evaluation.kinds=mine.Echo")
    frame, references = api.results("own"), (workspace.root / "corpus/test.en").read_text().splitlines()
    wanted = -2 * sum(map(len, references)) / len(references)
    assert {*frame.method} == {"baseline", "ft", "sturdy"} and "mine.Echo" in {*frame.noise}
    assert [*frame.query("split == 'test'").length] == pytest.approx([wanted] * 6)
    assert "test length, mine.Echo noise" in (workspace.report("own") / "tables.md").read_text()
