"""Writes to MLflow, done in order on a thread of their own, so that a slow or absent server holds up no training."""

import logging
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue

from sturdymt.redaction import cause

RETRY_SECONDS = 1.0
REFUSALS = 3  # of one write by a store that is up, before the others may pass it
PATIENCE_SECONDS = 600.0  # with a server that is still down when everything else is done

log = logging.getLogger(__name__)


class Backlog:
    """A write is repeated until the server is back, so each must be safe to repeat."""

    def __init__(self, probe: Callable[[], object] | None, say: Callable[[str], None]) -> None:
        """`probe` is a cheap read from the store, if that is on another machine."""
        self.problem: str | None = None  # why a write was lost
        self._probe, self._say = probe, say
        self._down = self._given_up = False
        self._writes: SimpleQueue[Callable[[], object]] = SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def add(self, write: Callable[[], object]) -> None:
        self._writes.put(write)

    def flush(self, patience: float = PATIENCE_SECONDS) -> None:
        """Wait for all writes, but no longer than `patience` for a server that is down."""
        emptied, waited = threading.Event(), 0
        self.add(emptied.set)
        while not self._given_up and not emptied.wait(1):
            waited = waited + 1 if self._down else 0
            if waited > patience:
                self._given_up, self.problem = True, "The tracking server is down."

    def _serve(self) -> None:
        while True:
            write, refusals = self._writes.get(), 0
            while error := _failure(write):
                # The server is down if it cannot even be read. If it can, the fault is with this write.
                if self._probe and _failure(self._probe):
                    if not self._down:
                        self._say("The tracking server does not answer. Training goes on, and the writes wait.")
                    self._down = True
                elif (refusals := refusals + 1) == REFUSALS:
                    log.error("A write to MLflow failed", exc_info=error)
                    self.problem = self.problem or cause(error)
                    break
                time.sleep(RETRY_SECONDS)
            self._down = False


def _failure(call: Callable[[], object]) -> Exception | None:
    try:
        call()
    except Exception as error:
        return error
    return None
