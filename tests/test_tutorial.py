"""The docs' own commands and code."""

import gzip
import re
import shutil
from pathlib import Path

import pytest

from sturdymt import api

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.system
def test_the_tutorial_works_command_by_command(tmp_path, run):
    done = run(tmp_path, "bash", "-ec", "\n".join(blocks("docs/tutorial.md", "bash")))
    assert re.findall(r"models: (\d) to train", done.stderr) == ["3", "2", "0"]
    assert "both options.clean=0.2" in (tmp_path / "my-study/reports/both/tables.md").read_text().replace("\\", "")
    assert re.fullmatch(r"The [a-z ]+\.", done.stdout.splitlines()[-1])


def test_the_python_page_works(workspace, own_corpus, planned, capsys):
    example, plugins = blocks("docs/python.md", "python")
    exec(example, {})
    assert "consistency" in (printed := capsys.readouterr().out) and printed.rstrip().endswith("False")
    (workspace.root / "documented.py").write_text(plugins)
    (workspace.sweeps / "methods.yaml").write_text(blocks("docs/python.md", "yaml")[0].replace("mine.", "documented."))
    _, tuned = planned(*own_corpus, "method=ft")[0]
    assert tuned.data.noisy.summary["achieved_rate"] == pytest.approx(0.2, abs=0.01) and tuned.own.missing() == [
        "length"
    ]
    assert re.fullmatch("d{2,4}og", *api.noise(["dog"], "documented.Stutter", 1))


@pytest.mark.system
@pytest.mark.slow
def test_the_hardening_tutorial_works_command_by_command(tmp_path, run, mirror, monkeypatch):
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(try_to_load_from_cache("google-t5/t5-small", "model.safetensors"), str):
        pytest.skip("t5-small has not been downloaded")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    shutil.copyfile(mirror / "rocs-mt/RoCS-MT.src.raw-manseg.en", tmp_path / "messages.txt")
    rows = gzip.decompress((mirror / "tatoeba/deu.txt.gz").read_bytes()).decode().split("\n")[60_000:-1]
    english = [*dict.fromkeys(row.split("\t")[0] for row in rows)]
    for name, lines in (("clean.txt", english[::30]), ("check.txt", english[1::900])):
        (tmp_path / name).write_text("\n".join(lines))
    run(tmp_path, "bash", "-ec", "\n".join(blocks("docs/tutorial-hardening.md", "bash")))
    monkeypatch.chdir(tmp_path / "hardening")
    before, after = (api.results(name).set_index("noise").consistency["vae"] for name in ("before", "after"))
    assert after > before + 2, (before, after)
