"""What is stored about each picture: enough to make it again, and to know it when we see it."""

import hashlib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from carecom_core.imaging.flags import Flag
from carecom_core.support.files import digest_of

FORMAT_VERSION = 1


class Stamp(BaseModel):
    """A file that the job wrote."""

    sha256: str
    size: int = 0
    modified_ns: int = 0
    earlier: str | None = None
    """The digest of our own file that this one replaces, which a kill may have left in place."""

    def digest_now(self, path: Path) -> str:
        """The file is only read if its size or its time has changed."""
        status = path.stat()
        same = (status.st_size, status.st_mtime_ns) == (self.size, self.modified_ns)
        return self.sha256 if same else digest_of(path)


class Request(BaseModel):
    """Everything that decides a picture's pixels. No name or path is part of it."""

    views: list[str]
    """SHA-256 of the product's files that are read, the hero's first."""
    background: str
    adapter: str | None
    box: tuple[int, int, int, int] | None
    place: int | None
    seed: int
    settings: dict[str, Any]

    @property
    def key(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:24]


class Record(BaseModel):
    format_version: Literal[1] = 1
    output: str
    product: str
    background: str
    view: str | None = None
    adapter: str | None = None
    variant: int = 1
    request: Request | None = None
    files: dict[str, Stamp] = {}
    box: tuple[int, int, int, int] | None = None
    """Where the product was put."""
    enlargement: float | None = None
    flags: list[Flag] = []
    notes: list[str] = []
    error: str | None = None
    """Why the latest attempt failed. The other fields still describe the last success, if any."""
    rejected: list[str] = []
    """Keys of requests whose pictures were rejected in favour of this one."""
    finished: str | None = None
    seconds: float | None = None
