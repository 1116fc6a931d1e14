import atexit
import ctypes
import fcntl
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from sturdymt.data.demo.corpus import generate
from sturdymt.data.store import open_store
from sturdymt.environment import _PRIVATE
from sturdymt.scaffold import create_workspace
from sturdymt.workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_configure():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would its children
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # tests run side by side, and a spinning thread would starve the others
    for users_own in ("MLFLOW_TRACKING_URI", "STURDY_STORAGE", "RAY_ADDRESS"):
        os.environ.pop(users_own, None)
    os.environ["STURDY_CACHE"] = tempfile.mkdtemp(prefix="sturdy-cache-")
    atexit.register(shutil.rmtree, os.environ["STURDY_CACHE"], ignore_errors=True)
    if os.environ.get("STURDY_DATA_MIRROR"):
        os.environ["STURDY_DATA_MIRROR"] = str(Path(os.environ["STURDY_DATA_MIRROR"]).resolve())
    # Where we may, move to a network that has only loopback, so that a fault under test can reach nobody.
    new_network, set_flags, up = 0x40000000, 0x8914, 0x1
    if sys.platform == "linux" and ctypes.CDLL(None).unshare(new_network) == 0:
        with socket.socket() as handle:
            fcntl.ioctl(handle, set_flags, b"lo".ljust(16, b"\0") + struct.pack("H", up).ljust(24, b"\0"))


@pytest.fixture(scope="session")
def mirror():
    """The folder of real corpora. Tests that use it skip without one."""
    if not os.environ.get("STURDY_DATA_MIRROR"):
        pytest.skip("STURDY_DATA_MIRROR is not set")
    return Path(os.environ["STURDY_DATA_MIRROR"])


@pytest.fixture(scope="session")
def run():
    """Run a command of this environment in a folder, as a user who has activated it would."""

    def run(folder, *command, check=True, **options):
        done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, **options)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def new_workspace(tmp_path_factory):
    return create_workspace(tmp_path_factory.mktemp("new"))


@pytest.fixture
def workspace(new_workspace, tmp_path, monkeypatch):
    """An empty workspace as the current folder, under a name that needs quoting."""
    made = Workspace(shutil.copytree(new_workspace.root, tmp_path / "my wörk"))
    monkeypatch.chdir(made.root)
    return made


@pytest.fixture
def own_corpus(workspace):
    """Writes corpus/SPLIT.LANG and an error list, and gives the settings that train on them in a moment."""
    folder = workspace.root / "corpus"
    folder.mkdir()
    splits = generate({"train": 300, "dev": 20, "test": 20})
    for split, pairs in splits.items():
        for lang in ("de", "en"):
            (folder / f"{split}.{lang}").write_text("".join(f"{pair[lang]}\n" for pair in pairs))
    words = sorted({word.strip(".,").lower() for pair in splits["train"] for word in pair["de"].split()})
    (folder / "errors.txt").write_text("".join(f"{word} {word}x q{word}\n" for word in words))
    return [
        *("data=files", "data.train=corpus/train", "data.dev=corpus/dev", "data.test=corpus/test"),
        *("data.lexicon=corpus/errors.txt", "model=tiny", "segmentation.size=400", "train.steps=8"),
        *("train.batch_tokens=256", "evaluation.kinds=[natural,key]", "evaluation.rates=[0.2]", "decoding.beam=1"),
    ]


@pytest.fixture
def planned(workspace):
    """Makes a sweep's data, and gives its trials and the folders that it had to make."""
    # Not at the top, so that the GPU tests need no Hydra.
    from sturdymt.config.sweeps import load_sweep
    from sturdymt.sweep.graph import graph, make_trials

    def planned(*settings):
        made = []
        with open_store(workspace, made.append) as store:
            trials = make_trials(store, graph(workspace, load_sweep(workspace, "methods", settings)))
        return trials, made

    return planned


@pytest.fixture(scope="session")
def demo(tmp_path_factory, run):
    """A workspace after the main job, `dvc repro` on the demo, with a trace of its network calls if strace is here."""
    root = tmp_path_factory.mktemp("demo") / "work space"
    run(root.parent, "sturdy", "init", root)
    with (root / "params.yaml").open("a") as params:
        params.write("train: {steps: 200}\n")
    run(root, "git", "add", ".")
    run(root, "git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-m", "Start")
    trace, home = root.parent / "trace", root.parent / "home"
    home.mkdir()
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
    strace = ["strace", "-f", "--seccomp-bpf", "-s0", "-e", calls, "-o", trace] if shutil.which("strace") else []
    environment = {key: value for key, value in os.environ.items() if key not in ("STURDY_DATA_MIRROR", *_PRIVATE)}
    done = run(root, *strace, "dvc", "repro", env=environment | {"HOME": str(home)})
    return SimpleNamespace(root=root, home=home, trace=trace, stdout=done.stdout, stderr=done.stderr)


@pytest.fixture(scope="session")
def on_ranks(tmp_path_factory):
    """Runs each job of tests/ranks.py on a number of processes, and gives each one's weights."""
    root = tmp_path_factory.mktemp("ranks")

    def on_ranks(ranks, jobs, gpu=False):
        from safetensors.torch import load_file

        out = tmp_path_factory.mktemp("weights")
        command = [sys.executable, "-Wignore", Path(__file__).with_name("ranks.py"), root, out, json.dumps(jobs)]
        environment = os.environ | {"WORLD_SIZE": str(ranks), "GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
        environment |= {} if gpu else {"CUDA_VISIBLE_DEVICES": ""}
        started = [
            subprocess.Popen(command, env=environment | {"RANK": str(rank), "LOCAL_RANK": str(rank)})
            for rank in range(ranks)
        ]
        try:
            assert [process.wait(900) for process in started] == [0] * ranks
        finally:
            for process in started:
                process.kill()
        return [load_file(out / f"{index}.safetensors") for index in range(len(jobs))]

    return on_ranks


@pytest.fixture(scope="session")
def wait_for():
    """Waits until a condition gives something, and gives that. A process that ends first is a failure."""

    def wait_for(condition, process=None, seconds=300, pause=0.05):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert process is None or process.poll() is None, process.stderr and process.stderr.read()
            assert time.monotonic() < deadline
            time.sleep(pause)
        return found

    return wait_for
