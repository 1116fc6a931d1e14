"""Only one sweep at a time makes a model. A claim is a file lock in the workspace, or a lease in the storage."""

import logging
import socket
import threading
import time
import uuid
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from sturdymt.files import digest
from sturdymt.storage import Storage
from sturdymt.workspace import Workspace

RENEW_SECONDS = 4
LAPSE_SECONDS = 30  # a lease that stays the same for this long has lost its owner

log = logging.getLogger(__name__)


class Claims:
    """All are given up on leaving. A killed process's locks go at once, and its leases lapse."""

    def __init__(self, workspace: Workspace, storage: Storage | None) -> None:
        self.owner = uuid.uuid4().hex
        self.place = digest(storage.url if storage else [socket.gethostname(), str(workspace.root)])  # where they hold
        self._workspace, self._storage = workspace, storage
        self._held: dict[str, FileLock] = {}
        self._watched: dict[str, tuple[bytes, float, float]] = {}  # a rival's lease; when first and last seen
        self._mutex, self._over = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        if self._storage:
            threading.Thread(target=self._renew, args=[self._storage], daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._over.set()
        for name in list(self._held):
            self.release(name)

    def take(self, name: str) -> bool:
        """Never waits."""
        with self._mutex:
            if name not in self._held:
                lock = self._workspace.lock(f"claim-{name}")
                with suppress(Timeout):
                    lock.acquire(blocking=False)
                    if not self._storage or self._lease(self._storage, name):
                        self._held[name] = lock
                    else:
                        lock.release()
            return name in self._held

    def release(self, name: str) -> None:
        with self._mutex:
            if lock := self._held.pop(name, None):
                if self._storage:
                    self._storage.remove(Path("claims", name))
                lock.release()

    def _lease(self, storage: Storage, name: str) -> bool:
        """Lapsing is judged by this machine's clock alone, so clocks need not agree."""
        path, (known, since, asked) = Path("claims", name), self._watched.get(name, (None, 0.0, 0.0))
        if known is not None and time.monotonic() - asked < 1:
            return False
        started, lease = time.monotonic(), storage.read(path)
        if lease is not None and not lease.startswith(self.owner.encode()):
            now = time.monotonic()
            if lease != known or now - started > RENEW_SECONDS:  # while the storage was down, nobody could renew
                since = now
            self._watched[name] = lease, since, now
            if now - since < LAPSE_SECONDS:
                return False
        if lease is not None:
            storage.remove(path)
        return storage.create(path, self.owner.encode())

    def _renew(self, storage: Storage) -> None:
        for beat in count():
            if self._over.wait(RENEW_SECONDS):
                return
            with self._mutex:
                try:
                    for name in self._held:
                        storage.write(Path("claims", name), f"{self.owner} {beat}".encode())
                except Exception:
                    log.exception("A lease was not renewed")
