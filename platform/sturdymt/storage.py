"""Shared storage at STURDY_STORAGE, a path or s3://BUCKET/PREFIX. Each file appears in it whole or not at all."""

import os
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from sturdymt.files import written_aside
from sturdymt.redaction import redact
from sturdymt_models.errors import UserError

VARIABLE = "STURDY_STORAGE"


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

    def check(self) -> None:
        probe = self._name(Path(f".probe-{uuid.uuid4().hex}"))
        try:
            if self._is_path:
                Path(self.url).mkdir(parents=True, exist_ok=True)
            self._system.pipe_file(probe, b"probe")
            self._system.cat_file(probe)
            self._system.rm_file(probe)
        except Exception as error:  # botocore's share no base with the file system's
            raise UserError(
                redact(f"The storage {self.url} cannot be used ({type(error).__name__}: {error}).\n")
                + f"Check {VARIABLE}; for S3, that the bucket exists, and the AWS_* variables."
            ) from error

    def files(self, folder: Path) -> set[Path]:
        """From `folder`. Another writer's scratch files are left out."""
        top = self._name(folder)
        found = (Path(name).relative_to(top) for name in self._system.find(top))
        return {path for path in found if not path.name.startswith(".")}

    def put(self, file: Path, path: Path) -> None:
        if self._is_path:
            with written_aside(Path(self._name(path))) as aside:
                shutil.copyfile(file, aside)
        else:
            self._system.put_file(str(file), self._name(path))

    def get(self, path: Path, file: Path) -> None:
        with written_aside(file) as aside:
            self._system.get_file(self._name(path), str(aside))

    def remove(self, path: Path) -> None:
        self._system.rm_file(self._name(path))

    @property
    def _is_path(self) -> bool:
        return not self.url.startswith("s3://")

    @property
    def _system(self) -> Any:
        import fsspec

        # Other machines write here too, so no listing may be remembered.
        return fsspec.filesystem("file" if self._is_path else "s3", use_listings_cache=False)

    def _name(self, path: Path) -> str:
        return f"{self.url.removeprefix('s3://')}/{path.as_posix()}"
