"""What is stored about each picture: what it was made from, and how to know it when we see it."""

from __future__ import annotations

import enum
import hashlib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from carecom_core.imaging.box import Size
from carecom_core.imaging.flags import Flag
from carecom_core.jobs.decision import Decision, Spot
from carecom_core.jobs.source import Source
from carecom_core.support.files import digest_of

FORMAT_VERSION = 2
EDITION = 2
"""Raise it in a release that draws differently. Earlier pictures are then offered for redrawing.

A release that changes a setting's default must also migrate that setting in stored requests.
"""


class State(enum.Enum):
    MISSING = enum.auto()
    STALE = enum.auto()
    """Ours and untouched, but of an earlier drawing."""
    CURRENT = enum.auto()
    RETOUCHED = enum.auto()


class Stamp(BaseModel):
    """A file that the job wrote."""

    sha256: str
    size: int = 0
    modified_ns: int = 0
    earlier: str | None = None
    """The digest of our own file that this one replaces, which a kill may have left in place."""

    def digest_now(self, path: Path) -> str | None:
        """The file is only read if its size or its time has changed."""
        if not path.is_file():
            return None
        status = path.stat()
        same = (status.st_size, status.st_mtime_ns) == (self.size, self.modified_ns)
        return self.sha256 if same else digest_of(path)

    def state(self, path: Path) -> State:
        known = {self.earlier: State.STALE, self.sha256: State.CURRENT} | {None: State.MISSING}
        return known.get(self.digest_now(path), State.RETOUCHED)

    def outdone(self) -> Stamp:
        """For a file that is still there, when the picture has been drawn again."""
        return Stamp(sha256="", earlier=self.sha256 or self.earlier)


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

    def repeats(self, earlier: Request, variant: int) -> bool:
        """Whether the user asks for what they asked of an earlier edition.

        That edition may have read fewer files, known fewer settings, and given a table's variants
        one seed.
        """
        common = self.settings.keys() & earlier.settings.keys()
        if not (self.settings.get("reflection") or earlier.settings.get("reflection")):
            common -= {"reflection"}  # Its default was 0, and is now to estimate it.
        return (
            set(earlier.views) <= set(self.views)
            and (self.background, self.adapter) == (earlier.background, earlier.adapter)
            and (self.box, self.place) == (earlier.box, earlier.place)
            and self.seed - earlier.seed in {0, variant - 1}
            and all(self.settings.get(x) == earlier.settings.get(x) for x in ("stage", "light"))
            and all(self.settings[name] == earlier.settings[name] for name in common)
        )


class Record(BaseModel):
    format_version: Literal[2] = 2
    picture: str
    product: Source
    background: Source
    adapter: Source | None = None
    view: str | None = None
    variant: int = 1
    request: Request | None = None
    others: list[Request] = []
    """Of its other formats, where an earlier edition drew each by itself."""
    edition: int = EDITION
    rejections: int = 0
    """How many the picture had had when it was drawn."""
    files: dict[str, Stamp] = {}
    master: str | None = None
    """The file that holds its layers."""
    box: tuple[int, int, int, int] | None = None
    """Where the product was put."""
    frame: Size | None = None
    enlargement: float | None = None
    flags: list[Flag] = []
    notes: list[str] = []
    error: str | None = None
    """Why the latest attempt failed. The other fields still describe the last success, if any."""
    finished: str | None = None
    seconds: float | None = None

    @property
    def drawing(self) -> str:
        """Names this drawing of the picture. The letter stops a spreadsheet reading a number."""
        made = self.request and self.request.key, self.box, self.edition, self.rejections
        return "d" + hashlib.sha256(repr(made).encode()).hexdigest()[:12]

    @property
    def spot(self) -> Spot | None:
        return Spot(corners=self.box, frame=self.frame) if self.box else None

    @property
    def is_outdated(self) -> bool:
        return self.edition < EDITION

    def is_rejected_by(self, decision: Decision) -> bool:
        return self.rejections < len(decision.rejected)

    def answers(self, request: Request, view: str | None) -> bool:
        if self.request is None or not self.is_outdated:
            return self.request is not None and self.request.key == request.key
        earlier = self.request, *self.others
        same_hero = view == self.view or request.views[0] == self.request.views[0]
        return same_hero and any(request.repeats(each, self.variant) for each in earlier)
