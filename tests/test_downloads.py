import gzip
import hashlib
import io
import re
import subprocess
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sturdymt.config.compose import make_config
from sturdymt.data import archives, downloads, public
from sturdymt.data.corpus import corpus
from sturdymt.data.downloads import error_list, multi30k
from sturdymt.data.store import Store
from sturdymt_models.errors import UserError

LIST = b"Katze Kaze Katse\n"
CAPTIONS = gzip.compress(b"A dog runs.\n")
PUBLISHED = dict(downloads.ADDRESSES)
PUBLISHED_ARCHIVES = dict(archives.ARCHIVES)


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
        for name, archive in PUBLISHED_ARCHIVES.items():
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            monkeypatch.setitem(archives.ARCHIVES, name, archives.Archive(url, archive.checksum))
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


@pytest.fixture
def publish(server, monkeypatch):
    def publish(name, members):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for member, text in members.items():
                entry = tarfile.TarInfo(member)
                entry.size = len(text.encode())
                archive.addfile(entry, io.BytesIO(text.encode()))
        server.files[f"/{name}"] = packed.getvalue()
        checksum = f"md5:{hashlib.md5(packed.getvalue()).hexdigest()}"
        monkeypatch.setitem(archives.ARCHIVES, name, archives.Archive(archives.ARCHIVES[name].url, checksum))

    return publish


@pytest.fixture
def prepared(tmp_path):
    def prepared(**settings):
        folder = corpus(Store(tmp_path, lambda _: None), make_config(settings, tmp_path / "conf")).path
        return {path.name: path.read_text().split("\n")[:-1] for path in (tmp_path / folder).glob("*.??")}

    return prepared


def marked_up(text):
    return f'<srcset srclang="any">\n<doc docid="a">\n<p>\n<seg id="1">{text}</seg>\n</p>\n</doc>\n</srcset>\n'


def test_wmt14_comes_from_its_archives_and_then_from_a_mirror(server, publish, prepared, cache, monkeypatch):
    europarl, commentary = "training/europarl-v7", "training/news-commentary-v9.de-en"
    others = {f"{europarl}.fr-en.en": "French.\n", "../outside": "x"}
    publish("europarl-v7", others | {f"{europarl}.de-en.en": "Session.\n\n", f"{europarl}.de-en.de": "Sitzung.\nA\n"})
    publish("commoncrawl", {"./commoncrawl.de-en.de": "Netz.\n", "./commoncrawl.de-en.en": "Web.\n"})
    publish("news-commentary-v9", {f"{commentary}.de": "Ein\rSatz.\nZwei.\n", f"{commentary}.en": "One.\nTwo.\n"})
    publish("newstest2013", {f"test/newstest2013-src.{lang}.sgm": marked_up(f"A & {lang}") for lang in ("de", "en")})
    full = "test-full/newstest2014-deen"
    publish("newstest2014", {f"{full}-src.en.sgm": marked_up("Test."), f"{full}-ref.de.sgm": marked_up("Probe.")})
    expected = {
        "train.de": ["Sitzung.", "Netz.", "Ein Satz.", "Zwei."],
        "train.en": ["Session.", "Web.", "One.", "Two."],
        "dev.de": ["A & de"],
        "dev.en": ["A & en"],
        "test.de": ["Probe."],
        "test.en": ["Test."],
    }
    assert prepared(data="wmt14", direction="en-de") == expected
    assert not list(cache.parent.rglob("outside")) and not list(cache.rglob("*fr-en*"))
    for archive in (cache / "archives").iterdir():
        archive.unlink()
    assert prepared(data="wmt14", direction="de-en") == expected
    monkeypatch.setenv("STURDY_DATA_MIRROR", str(cache))
    assert prepared(data="wmt14", direction="de-en") == expected
    assert len(server.requests) == 5
    (cache / "wmt14/commoncrawl.de-en.en").unlink()
    with pytest.raises(UserError, match=r"Put wmt14/commoncrawl\.de-en\.en under STURDY_DATA_MIRROR"):
        prepared(data="wmt14")


def test_iwslt17_comes_from_its_archive(publish, prepared, cache):
    name = "IWSLT17.TED.tst2015.en-de"
    publish("iwslt17", {f"en-de/{name}.{lang}.xml": marked_up(f" {lang} &amp; ") for lang in ("de", "en")})
    assert prepared(**{"data.test": "iwslt17-tst2015"})["test.de"] == ["de &"]
    assert (cache / f"iwslt17/{name}.de.xml").is_file()
    with pytest.raises(UserError, match=r"(?s)has no en-de/IWSLT17.TED.tst2014.*STURDY_DATA_MIRROR.*iwslt17/IWSLT17"):
        prepared(**{"data.test": "iwslt17-tst2014"})


def test_an_archive_with_another_checksum_is_not_unpacked(server, prepared, cache):
    server.files["/newstest2013"] = b"other"
    with pytest.raises(UserError, match=r"(?s)wrong checksum.*holds newstest/en-de/newstest2013\.en and"):
        prepared(**{"data.test": "newstest2013"})
    assert [path for path in cache.rglob("*") if path.is_file()] == []


def test_tatoeba_says_where_to_get_it(server, prepared, cache):
    with pytest.raises(UserError, match=f"(?s)spa-eng.zip from .*manythings.*{cache}/tatoeba/spa.txt"):
        prepared(data="tatoeba", direction="es-en")
    (cache / "tatoeba").mkdir(parents=True)
    (cache / "tatoeba/spa.txt").write_text("".join(f'"Hi, {n}"\t"Hola, {n}"\tCC-BY 2.0\n' for n in range(10)))
    texts = prepared(data="tatoeba", direction="es-en")
    assert (len(texts["train.es"]), texts["test.es"][0][:6], server.requests) == (8, '"Hola,', [])


def test_a_plan_downloads_nothing(server, known_checksums, prepared):
    with downloads.without_downloads(), pytest.raises(UserError, match="has not been downloaded"):
        prepared(data="wmt14")
    assert server.requests == []
    downloaded = error_list("de")
    with downloads.without_downloads():
        assert error_list("de") == downloaded


def test_the_test_sets_are_those_of_sacrebleus_index():
    from sacrebleu.dataset import DATASETS

    for name in (name for name in public.LANGUAGES if name.startswith("newstest")):
        indexed, archive = DATASETS[f"wmt{name[-2:]}".replace("14", "14/full")], PUBLISHED_ARCHIVES[name]
        assert ([archive.url], [archive.checksum.removeprefix("md5:")]) == (indexed.data, indexed.md5)
        for other in set(public.LANGUAGES[name]) - {"en"}:
            for pair in [("en", other), (other, "en")][: 1 + (name >= "newstest2019")]:
                assert list(archives.newstest(name, *pair).members.values()) == indexed.langpairs["-".join(pair)][:2]
    for name in public.IWSLT17:
        indexed, archive = DATASETS[name.replace("-", "/")], PUBLISHED_ARCHIVES["iwslt17"]
        assert f"md5:{indexed.md5[indexed.data.index(archive.url)]}" == archive.checksum
        assert archives.iwslt17(name).members["en"] == indexed.langpairs["en-de"][0]
