"""Writes to MLflow, done in order on a thread of their own, so that a slow or absent server holds up no training."""

import logging
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue

import requests
from mlflow import MlflowException

from sturdymt.trial.work import cause

RETRY_SECONDS = 2.0
PATIENCE_SECONDS = 600.0  # with a server that is still down when everything else is done

log = logging.getLogger(__name__)


class Backlog:
    """A write is repeated until the server is back, so each must be safe to repeat."""

    def __init__(self, remote: bool, say: Callable[[str], None]) -> None:
        self.problem: str | None = None  # why a write was lost
        self._remote, self._say = remote, say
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
            write = self._writes.get()
            while not self._attempt(write):
                time.sleep(RETRY_SECONDS)

    def _attempt(self, write: Callable[[], object]) -> bool:
        try:
            write()
        except Exception as error:
            if self._remote and _may_pass(error):
                if not self._down:
                    self._say("The tracking server does not answer. Training goes on, and nothing is lost.")
                self._down = True
                return False
            log.exception("A write to MLflow failed")
            self.problem = self.problem or cause(error)
        self._down = False
        return True


def _may_pass(error: Exception) -> bool:
    """MLflow reports a failed connection as an internal error, like the server's own."""
    if isinstance(error, MlflowException):
        status = error.get_http_status_code()
    elif isinstance(error, requests.RequestException):
        status = 503 if error.response is None else error.response.status_code
    else:
        return False
    return status >= 500 or status == 429
