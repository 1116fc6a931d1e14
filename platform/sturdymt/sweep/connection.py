"""The Ray that a sweep runs on: the cluster whose job this is, or one of its own."""

import gc
import logging
import os
import secrets
import signal
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from sturdymt.environment import available_cores

OBJECT_STORE_BYTES = 200_000_000  # only plans and progress pass through it
_WORKERS = {"MALLOC_ARENA_MAX": "1"}  # Ray trains in a thread, whose own arena would keep giving memory back


@contextmanager
def job_ray() -> Iterator[None]:
    _init(runtime_env={"env_vars": _WORKERS})
    try:
        yield
    finally:
        _shut_down()


@contextmanager
def local_ray() -> Iterator[None]:
    """On loopback, contacting nobody, and gone when the command ends.

    Enter this before anything imports Ray, which reads some of these variables on import.
    """
    # Ray's sockets live here, and a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="sturdy-", dir="/tmp", ignore_cleanup_errors=True) as scratch:
        home = str(Path.home())
        os.environ.pop("RAY_ADDRESS", None)
        os.environ.update(
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # on Linux too: listen on 127.0.0.1, and look for no other address
            RAY_AUTH_MODE="token",
            RAY_AUTH_TOKEN=secrets.token_hex(32),
            PYTHONUSERBASE=site.getuserbase(),
        )
        import ray  # noqa: F401  (with the user's own HOME)

        # Ray asks three clouds' metadata services where it is, with usage reports off too, unless its home has this.
        Path(scratch, "ray_bootstrap_config.yaml").write_text("{}\n")
        others = psutil.Process().children(recursive=True)
        try:
            try:
                os.environ["HOME"] = scratch
                _init(
                    address="local",
                    num_cpus=available_cores(),
                    include_dashboard=False,
                    object_store_memory=OBJECT_STORE_BYTES,
                    runtime_env={"env_vars": _WORKERS | {"HOME": home}},
                    _temp_dir=scratch,
                )
            finally:
                os.environ["HOME"] = home
            yield
        finally:
            # A worker that is busy in a kernel outlives Ray's own shutdown.
            started = [child for child in psutil.Process().children(recursive=True) if child not in others]
            try:
                _shut_down()
            finally:
                for process in started:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()


def _init(**options: Any) -> None:
    """Ray's own handler for SIGTERM aborts the process three seconds later, in the middle of cleaning up."""
    import ray

    ours = signal.getsignal(signal.SIGTERM)
    ray.init(logging_level=logging.WARNING, **options)
    signal.signal(signal.SIGTERM, ours)


def _shut_down() -> None:
    """Ray ends the process if another thread collects one of its objects while it shuts down."""
    import ray

    gc.disable()
    try:
        ray.shutdown()
    finally:
        gc.enable()
