"""Ray's job server: starting one of our commands on a cluster, and following it."""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests
from ray.exceptions import AuthenticationError
from ray.job_submission import JobStatus, JobSubmissionClient

import sturdymt
import sturdymt_models
from sturdymt.environment import SUBMITTED
from sturdymt.redaction import redact
from sturdymt.storage import VARIABLE, Storage
from sturdymt_models.errors import UserError

POLL_SECONDS = 1.0


class _Client(JobSubmissionClient):
    """Ray's requests have no time limit, so a connection that dies in silence would hang for ever."""

    def _do_request(self, *arguments: Any, **options: Any) -> requests.Response:
        options.setdefault("timeout", 60)
        return super()._do_request(*arguments, **options)


class Jobs:
    def __init__(self, address: str) -> None:
        if not address.startswith(("http://", "https://")) or "@" in address:
            raise UserError("--address takes the URL of Ray's job server, as in http://HEAD:8265.")
        for overriding in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):
            os.environ.pop(overriding, None)
        self.address = address.rstrip("/")
        try:
            self._client = _Client(self.address)
            self._client.list_jobs()
        except AuthenticationError:
            raise UserError(f"{address} wants Ray's token. Set RAY_AUTH_TOKEN to the cluster's.") from None
        except (OSError, RuntimeError, ValueError):
            raise UserError(f"No Ray job server answers at {address}. Check --address, and your tunnel.") from None

    def running(self, label: str) -> str | None:
        for job in self._client.list_jobs():
            if (job.metadata or {}).get("sturdy") == label and not job.status.is_terminal():
                return job.submission_id
        return None

    @contextmanager
    def package(self) -> Iterator[Path]:
        """A folder to send. It has this installation's code, so that a key means the same at both ends."""
        with tempfile.TemporaryDirectory() as scratch:
            for package in (sturdymt, sturdymt_models):
                left_out = shutil.ignore_patterns("__pycache__", "template")
                shutil.copytree(package.__path__[0], Path(scratch, package.__name__), ignore=left_out)
            yield Path(scratch)

    def submit(self, command: str, folder: Path, label: str, storage: Storage | None) -> str:
        """Ray shows and logs a job's variables, so no credential is among them. Nodes have their own."""
        variables = {"RAY_JOB_STOP_WAIT_TIME_S": "30"}  # time to close the MLflow runs
        job = f"sturdy-{uuid.uuid4().hex[:12]}"
        if storage:
            storage.mark(job)
            variables[SUBMITTED + VARIABLE] = storage.url
        if (tracking := os.environ.get("MLFLOW_TRACKING_URI", "")).startswith("http"):
            variables[f"{SUBMITTED}MLFLOW_TRACKING_URI"] = redact(tracking)
        return self._client.submit_job(
            submission_id=job,
            entrypoint=f"exec python -m sturdymt {command}",
            runtime_env={"working_dir": str(folder), "env_vars": variables},
            metadata={"sturdy": label},
        )

    def follow(self, job: str, say: Callable[[str], None]) -> bool:
        """Pass on the job's output until it ends, through any loss of the connection. True if it succeeded."""
        shown, lost = 0, False
        while True:
            try:
                info, text = self._client.get_job_info(job), self._client.get_job_logs(job)
            except (requests.RequestException, RuntimeError) as error:
                if "status code 404" in str(error):
                    raise UserError(f"The cluster no longer knows {job}. Run the command again to resume.") from None
                if not lost:
                    say(f"Lost the connection to {self.address}. The job goes on; trying again.")
                lost = True
            else:
                lines = text.split("\n")[:-1]
                for line in lines[shown:]:
                    if not _is_rays_own(line):
                        say(line)
                shown, lost = max(shown, len(lines)), False
                if info.status.is_terminal():
                    if info.status == JobStatus.FAILED and info.driver_exit_code != 1:
                        say(f"Ray says: {(info.message or '').partition(', last available logs')[0]}")
                    return info.status == JobStatus.SUCCEEDED
            time.sleep(POLL_SECONDS)

    def stop(self, job: str) -> None:
        self._client.stop_job(job)


def _is_rays_own(line: str) -> bool:
    return "job_manager.py" in line or line.startswith("Running entrypoint for job")
