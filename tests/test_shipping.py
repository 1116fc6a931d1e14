"""From a sweep's model to a CTranslate2 folder, and through the registry to a served request."""

import os
import re
import shutil
import signal
import socket
import subprocess

import pytest
import requests

from sturdymt import api
from sturdymt_models.errors import UserError

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("demo")]
LINES = ["Meine Soldaten besuchen eine Königin.", "", "Der Hunf sieht die Katze.", "NA"]


@pytest.fixture(scope="module")
def swept(demo, tmp_path_factory):
    """A copy, since the registry is a change to the workspace."""
    return shutil.copytree(demo.root, tmp_path_factory.mktemp("shipping") / "work space", symlinks=True)


@pytest.fixture
def row(swept, monkeypatch):
    monkeypatch.chdir(swept)
    return api.results("methods").query("method == 'ft' and split == 'test' and noise == 'key'").iloc[-1]


def test_an_export_translates_alike_and_its_card_is_true(row, run, tmp_path, capsys):
    folder = tmp_path / "shipped"
    run(".", "sturdy", "export", row.model, folder, "--int8")
    wanted, card = api.translate(row.model, LINES), (folder / "README.md").read_text()
    assert api.translate(folder, LINES) == wanted and wanted[0]
    assert f"| key, 30% of words | {row.bleu:.1f} | {row.chrf:.1f} |" in card and row.signature.split()[0] in card
    assert row.run_id in card and "synthetic" in card and str(tmp_path.parent) not in card
    exec(re.search(r"```python\n(.*?)```", card, re.DOTALL)[1], {"folder": str(folder), "text": LINES[0]})
    assert capsys.readouterr().out == f"{wanted[0]}\n"
    assert "exists already" in run(".", "sturdy", "export", row.model, folder, check=False).stderr

    (folder / "model.json").unlink()  # as any other CTranslate2 folder
    assert api.translate(folder, LINES, direction="de-en") == wanted
    with pytest.raises(UserError, match="translates de-en"):
        api.audit(row.model, LINES, direction="en-de")


def test_the_registry_serves_what_sturdy_translate_gives(row, run, wait_for):
    uri = run(".", "sturdy", "export", f"runs:/{row.run_id}/model", "--register", "mine").stdout.strip()
    wanted = run(".", "sturdy", "translate", row.model, input="\n".join(LINES)).stdout.splitlines()
    assert uri == "models:/mine/1" and api.translate(uri, LINES) == wanted
    assert api.translate(f"runs:/{row.run_id}/model", LINES) == wanted and "MLFLOW_TRACKING_URI" not in os.environ
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def answer():
        try:
            return requests.post(f"http://127.0.0.1:{port}/invocations", json={"inputs": LINES}, timeout=60).json()
        except requests.ConnectionError:
            return None

    command = ["mlflow", "models", "serve", "-m", uri, "--env-manager", "local", "--port", str(port)]
    server = subprocess.Popen(command, env=os.environ | {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}, process_group=0)
    try:
        assert wait_for(answer, server, pause=0.3) == {"predictions": wanted}
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
