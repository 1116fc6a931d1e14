"""Storage, leases and the queue of MLflow writes, between threads."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sturdymt.redaction import redact
from sturdymt.storage import Storage
from sturdymt.tracking.backlog import Backlog
from sturdymt.trial import claims
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError


def test_rival_writers_never_show_half_a_file(tmp_path):
    storage, contents = Storage(str(tmp_path)), [bytes([n]) * 300_000 for n in range(4)]

    def write(content):
        for _ in range(10):
            storage.write(Path("a/file"), content)
            assert storage.read(Path("a/file")) in contents
        return storage.create(Path("b/once"), content)

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(write, contents)) == 1
    assert sorted(file.name for file in tmp_path.glob("*/*")) == ["file", "once"]


def test_a_lease_holds_while_it_is_renewed_and_lapses_without_its_owner(tmp_path, monkeypatch, wait_for):
    monkeypatch.setattr(claims, "RENEW_SECONDS", 0.2)
    monkeypatch.setattr(claims, "LAPSE_SECONDS", 1.5)
    storage = Storage(str(tmp_path / "shared"))
    living, dead, rival = (claims.Claims(Workspace(tmp_path / name), storage) for name in "abc")
    with living, rival:
        assert (living.take("x"), dead.take("y"), rival.take("x"), rival.take("y")) == (True, True, False, False)
        wait_for(lambda: not rival.take("x") and rival.take("y"), seconds=20)
        living.release("x")
        time.sleep(1)
        assert rival.take("x")
    assert storage.files(Path("claims")) == set()


def test_a_write_that_the_store_refuses_blocks_no_other():
    backlog, written = Backlog(lambda: None, print), []
    backlog.add(lambda: 1 / 0)
    backlog.add(lambda: written.append(1))
    backlog.flush()
    assert (written, backlog.problem) == ([1], "ZeroDivisionError: division by zero")


def test_credentials_stay_out_of_messages(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "open-sesame")
    assert redact("open-sesame at postgresql://me:p@ss@host/db") == "*** at postgresql://host/db"
    monkeypatch.setenv("MT_API_KEY", "swordfish")
    assert redact("swordfish at http://mt/v2?to=de&auth_key=abc&n=1") == "*** at http://mt/v2?to=de&auth_key=***&n=1"
    monkeypatch.setenv("STURDY_STORAGE", "s3://key:hidden@bucket")
    with pytest.raises(UserError, match="AWS_ACCESS_KEY_ID") as error:
        Storage.configured()
    assert "hidden" not in str(error.value)
