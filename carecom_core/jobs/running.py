"""The progress of the runs on an output folder, for other processes to read."""

import json
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from carecom_core.jobs.store import Store
from carecom_core.support.errors import UserError

EVERY = 0.5
"""Seconds between two reports."""


@contextmanager
def reporting(store: Store) -> Iterator[Callable[[int, int], None]]:
    """A run holds a lock on its report, so one that was killed is known not to be running."""
    for path in _reports(store):
        if not _is_alive(path):
            _remove(path)
    path, last = store.own / f"run-{secrets.token_hex(4)}.json", -EVERY

    def report(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= EVERY:
            last = time.monotonic()
            with suppress(OSError, UserError):  # Progress is not worth failing for.
                path.write_text(json.dumps([done, total]))

    try:
        with FileLock(path.with_suffix(".lock")):
            report(0, 0)
            last = -EVERY
            yield report
    finally:
        _remove(path)


def progress_of(store: Store) -> tuple[int, int] | None:
    """The pictures done and due, over all live runs; None if there is none."""
    counts = []
    for path in filter(_is_alive, _reports(store)):
        try:
            counts.append(json.loads(path.read_text()))
        except (OSError, ValueError):  # It is being written, or has just ended.
            counts.append([0, 0])
    return (sum(done for done, _ in counts), sum(due for _, due in counts)) if counts else None


def _reports(store: Store) -> list[Path]:
    return list(store.own.glob("run-*.json"))


def _is_alive(report: Path) -> bool:
    if not (lock := report.with_suffix(".lock")).exists():
        return False
    try:
        with FileLock(lock, blocking=False):
            return False
    except Timeout:
        return True


def _remove(report: Path) -> None:
    for path in report, report.with_suffix(".lock"):
        with suppress(OSError):
            path.unlink()
