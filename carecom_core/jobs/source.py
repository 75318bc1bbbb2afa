"""Where a job's inputs are, kept so that the output folder can go to a client."""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from pydantic import BaseModel

from carecom_core.support.files import legible

_FOLDERS_OF_A_PATH = re.compile(r"(?<![\w.:/\\])(?:[A-Za-z]:)?[/\\]+(?:[^/\\\n:;'\"]+[/\\]+)+")


class Source(BaseModel, frozen=True):
    """An input's name, and a trail to it that only somebody who has the folders can follow."""

    name: str
    drive: str
    trail: tuple[str, ...]
    """A hash of each name in the full path, from the root down."""
    shared: int
    """How many of those names the output folder's path starts with."""
    up: int
    """How far above the output folder the two paths part."""

    @classmethod
    def of(cls, path: Path, out: Path) -> Source:
        path, out = absolute(path), absolute(out)
        names = path.parts[1:]
        pairs = zip(names, out.parts[1:], strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        return cls(
            name=legible(path.name),
            drive=path.drive if path.drive.endswith(":") else "",
            trail=tuple(map(_hashed, names)),
            shared=shared,
            up=len(out.parts) - 1 - shared,
        )

    def find(self, out: Path) -> Path | None:
        """From the output folder, in case they moved together; and else from the root."""
        out = absolute(out)
        above = absolute(out.joinpath(*[os.pardir] * self.up))
        root = Path(self.drive + os.sep if self.drive else out.anchor)
        return _follow(above, self.trail[self.shared :]) or _follow(root, self.trail)

    def shares_folder_with(self, other: Source) -> bool:
        relative, others = ((s.up, s.trail[s.shared : -1]) for s in (self, other))
        return relative == others or self.trail[:-1] == other.trail[:-1]


def absolute(path: Path) -> Path:
    """Without following links: a product is named after its link."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def without_folders(message: str, known: Iterable[Path]) -> str:
    """A message as it may be stored. `known` folders go exactly, and others by their look."""
    for folder in sorted(map(str, known), key=len, reverse=True):
        if len(folder) > 1:
            message = message.replace(folder + os.sep, "")
    return legible(_FOLDERS_OF_A_PATH.sub("", message))


def _hashed(name: str) -> str:
    return hashlib.sha256(unicodedata.normalize("NFC", legible(name)).encode()).hexdigest()[:8]


def _follow(start: Path, trail: tuple[str, ...]) -> Path | None:
    with suppress(OSError, StopIteration):
        for step in trail:
            start = next(entry for entry in start.iterdir() if _hashed(entry.name) == step)
        return start
    return None
