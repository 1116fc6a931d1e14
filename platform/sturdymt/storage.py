"""Shared storage at STURDY_STORAGE, a path or s3://BUCKET/PREFIX. Each file appears in it whole or not at all."""

import errno
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from sturdymt.files import written_aside
from sturdymt.redaction import redact
from sturdymt_models.errors import UserError

VARIABLE = "STURDY_STORAGE"
PATIENCE_SECONDS = 600  # with an S3 server that does not answer
_FINAL = (FileNotFoundError, FileExistsError, PermissionError)


@dataclass(frozen=True)
class Storage:
    url: str

    @classmethod
    def configured(cls) -> Self | None:
        if not (url := os.environ.get(VARIABLE)):
            return None
        if "://" not in url:
            return cls(str(Path(url).expanduser().resolve()))
        parts = urlsplit(url)
        if parts.scheme != "s3" or not parts.netloc or "@" in url or parts.query:
            raise UserError(
                f"{VARIABLE} must be a path or s3://BUCKET/PREFIX. Give credentials as AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, and another server as AWS_ENDPOINT_URL."
            )
        return cls(url.rstrip("/"))

    @classmethod
    def required(cls) -> Self:
        if not (storage := cls.configured()):
            raise UserError(f"A cluster needs shared storage. Set {VARIABLE} to a shared path or s3://BUCKET/PREFIX.")
        return storage

    @property
    def dvc_remote(self) -> str:
        return f"{self.url}/dvc"

    def check(self, job: str | None = None) -> None:
        """With `job`, also that this is the storage in which that job was marked."""
        probe = self._name(Path(f".probe-{uuid.uuid4().hex}"))
        try:
            self._system.pipe_file(probe, b"probe")
            self._system.cat_file(probe)
            self._system.rm_file(probe)
        except Exception as error:  # botocore's share no base with the file system's
            raise UserError(
                redact(f"The storage {self.url} cannot be used ({type(error).__name__}: {error}).\n")
                + f"Check {VARIABLE}; for S3, that the bucket exists, and the AWS_* variables."
            ) from error
        if job and self.read(Path("jobs", job, "mark")) is None:
            raise UserError(f"Here, {self.url} is not the storage that the submitter uses. Make {VARIABLE} name one.")

    def mark(self, job: str) -> None:
        self.write(Path("jobs", job, "mark"), b"")

    def files(self, folder: Path) -> set[Path]:
        """From `folder`. Another writer's scratch files are left out."""
        top = self._name(folder)
        found = (Path(name).relative_to(top) for name in self._call("find", top))
        return {path for path in found if not path.name.startswith(".")}

    def put(self, file: Path, path: Path) -> None:
        with self._destination(path) as name:
            self._call("put_file", str(file), name)

    def write(self, path: Path, content: bytes) -> None:
        with self._destination(path) as name:
            self._call("pipe_file", name, content)

    def create(self, path: Path, content: bytes) -> bool:
        """False if the file exists. Of several processes that try at once, one succeeds."""
        try:
            if self._is_path:
                whole = path.with_name(f".{uuid.uuid4().hex}")
                self.write(whole, content)
                try:
                    os.link(self._name(whole), self._name(path))
                finally:
                    self.remove(whole)
            else:
                self._call("pipe_file", self._name(path), content, mode="create")
        except OSError as error:
            if isinstance(error, FileExistsError) or error.errno == errno.EINVAL:  # s3fs's for a failed condition
                return False
            raise
        return True

    def get(self, path: Path, file: Path) -> None:
        with written_aside(file) as aside:
            self._call("get_file", self._name(path), str(aside))

    def read(self, path: Path) -> bytes | None:
        with suppress(FileNotFoundError):
            return self._call("cat_file", self._name(path))
        return None

    def remove(self, path: Path) -> None:
        with suppress(FileNotFoundError):
            self._call("rm_file", self._name(path))

    @contextmanager
    def _destination(self, path: Path) -> Iterator[str]:
        if self._is_path:
            with written_aside(Path(self._name(path)), writer=uuid.uuid4().hex) as aside:
                yield str(aside)
        else:
            yield self._name(path)  # S3 shows an object only once it is whole

    def _call(self, method: str, *arguments: object, **options: object) -> Any:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return getattr(self._system, method)(*arguments, **options)
            except Exception as error:
                refused = getattr(error, "errno", None) in (errno.ENOSPC, errno.EINVAL)
                if self._is_path or refused or isinstance(error, _FINAL) or time.monotonic() > deadline:
                    raise
            time.sleep(2)

    @property
    def _is_path(self) -> bool:
        return not self.url.startswith("s3://")

    @property
    def _system(self) -> Any:
        import fsspec

        if self._is_path:
            return fsspec.filesystem("file", auto_mkdir=True)
        return fsspec.filesystem("s3", use_listings_cache=False)  # other machines write here too

    def _name(self, path: Path) -> str:
        return f"{self.url.removeprefix('s3://')}/{path.as_posix()}"
