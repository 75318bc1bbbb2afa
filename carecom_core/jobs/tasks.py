"""The two kinds of work that a picture can need."""

from dataclasses import dataclass
from pathlib import Path

from carecom_core.jobs.decision import Decision
from carecom_core.jobs.item import Item
from carecom_core.jobs.record import Record, Request


@dataclass(frozen=True)
class Task:
    """A picture to draw."""

    item: Item
    """With the person's choices in place of the job's."""
    request: Request
    decision: Decision
    last: Record | None
    tailoring: Path | None
    files: list[str]
    """Those that the job asks for, and any others that the picture already has."""
    is_staged: bool
    """Whether its background's stage places it without a model."""
    views: int
    memory: int
    """Bytes that the product takes."""
    pixels: int
    """The background's."""


@dataclass(frozen=True)
class Export:
    """More files of a picture that is finished."""

    item: Item
    record: Record
    files: list[str]
    original: str | None
    """The file to save other formats from, if they cannot come from the master."""
    uses_master: bool
    pixels: int
