import gzip
import hashlib
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sturdymt.data import downloads
from sturdymt.data.downloads import error_list, multi30k
from sturdymt_models.errors import UserError

LIST = b"Katze Kaze Katse\n"
CAPTIONS = gzip.compress(b"A dog runs.\n")
PUBLISHED = dict(downloads.ADDRESSES)


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path)
        if self.server.fault == "silent":
            self.server.finished.wait()
        elif body is None:
            self.send_error(404)
        else:
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:5] if self.server.fault == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def server(monkeypatch, cache):
    """Stands in for every publisher in every test here, so that not even a bug can reach a real one."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.files = {"/natural-noise/de.natural": LIST, "/multi30k/val.en.gz": CAPTIONS}
        server.requests, server.fault, server.finished = [], None, threading.Event()
        for folder in downloads.ADDRESSES:
            monkeypatch.setitem(downloads.ADDRESSES, folder, f"http://127.0.0.1:{server.server_port}/{folder}")
        monkeypatch.setenv("STURDY_CACHE", str(cache))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("STURDY_DATA_MIRROR", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def known_checksums(server, monkeypatch):
    for path, body in server.files.items():
        monkeypatch.setitem(downloads.SHA256, path.lstrip("/"), hashlib.sha256(body).hexdigest())


def test_a_file_is_downloaded_once_and_silently(server, known_checksums, cache, capfd):
    for _ in range(2):
        assert error_list("de") == cache / "natural-noise/de.natural"
        assert multi30k("dev", "en") == cache / "multi30k/val.en.gz"
    assert error_list("de").read_bytes() == LIST
    assert multi30k("dev", "en").read_bytes() == CAPTIONS
    assert server.requests == ["/natural-noise/de.natural", "/multi30k/val.en.gz"]
    assert capfd.readouterr().out == ""


def test_a_damaged_cache_is_repaired(known_checksums):
    error_list("de").write_bytes(b"damaged")
    assert error_list("de").read_bytes() == LIST


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME is Linux's")
def test_the_default_cache_is_the_users(known_checksums, monkeypatch, tmp_path):
    monkeypatch.delenv("STURDY_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert error_list("de") == tmp_path / "sturdymt/natural-noise/de.natural"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("missing", "HTTP 404"), ("altered", "wrong checksum"), ("cut", "connection failed"), ("silent", "timed out")],
)
def test_a_failed_download_names_the_mirror_and_leaves_nothing(
    server, known_checksums, cache, monkeypatch, fault, cause
):
    server.fault = fault
    if fault == "missing":
        server.files.clear()
    elif fault == "altered":
        server.files["/natural-noise/de.natural"] = b"<html>Log in to the hotel's network</html>"
    elif fault == "silent":
        monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(UserError, match=f"(?s){cause}.*STURDY_DATA_MIRROR.*natural-noise/de.natural") as error:
        error_list("de")
    assert str(error.value).count("\n") <= 1
    assert [path for path in cache.rglob("*") if path.is_file()] == []


def test_an_unusable_cache_names_its_variable(cache):
    cache.write_text("a file, not a folder")
    with pytest.raises(UserError, match="STURDY_CACHE"):
        error_list("de")


def test_a_cache_serves_as_a_mirror(known_checksums, cache, monkeypatch):
    downloaded = [error_list("de"), multi30k("dev", "en")]
    monkeypatch.setenv("STURDY_DATA_MIRROR", str(cache))
    assert [error_list("de"), multi30k("dev", "en")] == downloaded


@pytest.mark.parametrize(("suffixes", "chosen"), [([""], ""), ([".gz"], ".gz"), (["", ".gz"], "")])
def test_a_mirror_is_read_unchecked_by_absolute_path(server, tmp_path, monkeypatch, suffixes, chosen):
    folder = tmp_path / "my dätä"
    for name in ("multi30k/test_2016_flickr.fr", "natural-noise/cs.natural"):
        (folder / name).parent.mkdir(parents=True)
        for suffix in suffixes:
            (folder / f"{name}{suffix}").write_text("edited")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STURDY_DATA_MIRROR", folder.name)
    assert multi30k("test", "fr") == folder / f"multi30k/test_2016_flickr.fr{chosen}"
    assert error_list("cs") == folder / f"natural-noise/cs.natural{chosen}"
    assert server.requests == []


@pytest.mark.parametrize(("folder", "cause"), [(".", "has no"), ("absent", "is not a folder")])
def test_a_mirror_never_falls_back(server, known_checksums, tmp_path, monkeypatch, folder, cause):
    monkeypatch.setenv("STURDY_DATA_MIRROR", str(tmp_path / folder))
    with pytest.raises(UserError, match=f"{cause}.*multi30k/val.en.*STURDY_DATA_MIRROR"):
        multi30k("dev", "en")
    assert server.requests == []


def test_unsupported_names_list_the_supported_ones():
    with pytest.raises(UserError, match=r"'es'.*en, de, fr, cs.*--lexicon or data\.lexicon"):
        error_list("es")
    with pytest.raises(UserError, match=r"'es'.*en, de, fr, cs"):
        multi30k("train", "es")
    with pytest.raises(UserError, match="dev, test, train"):
        multi30k("val", "en")


def test_addresses_are_pinned_to_commits():
    for address in PUBLISHED.values():
        assert re.match(r"https://raw\.githubusercontent\.com/[^/]+/[^/]+/[0-9a-f]{40}/", address)


def test_every_checksum_matches_the_real_file(mirror, monkeypatch):
    monkeypatch.setenv("STURDY_DATA_MIRROR", str(mirror))
    found = {}
    for lang in downloads.LANGUAGES:
        path = error_list(lang)
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        found[f"natural-noise/{lang}.natural"] = hashlib.sha256(content).hexdigest()
        for split in downloads.MULTI30K_SPLITS:
            path = multi30k(split, lang)
            if path.suffix != ".gz":
                pytest.skip("The mirror does not hold Multi30k's archives as published")
            found[f"multi30k/{path.name}"] = hashlib.sha256(path.read_bytes()).hexdigest()
    assert found == downloads.SHA256


def test_importing_does_not_load_pooch():
    code = "import sys, sturdymt.data.downloads; assert not {'pooch', 'requests'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
