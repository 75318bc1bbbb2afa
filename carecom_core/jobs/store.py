"""The output folder. Every write happens here, under one lock that all runs share."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from pydantic import BaseModel

from carecom_core.jobs.decision import FORMAT_VERSION as DECISION_VERSION
from carecom_core.jobs.decision import Decision
from carecom_core.jobs.item import OWN_FOLDER
from carecom_core.jobs.migration import Migrated, RecordV1, migrate, own_sheets
from carecom_core.jobs.record import FORMAT_VERSION as RECORD_VERSION
from carecom_core.jobs.record import Record, Stamp, State
from carecom_core.support.errors import UserError
from carecom_core.support.files import (
    PARTIAL_SUFFIX,
    atomic_path,
    digest_of,
    require_writable,
    write_atomically,
)
from carecom_core.support.ownership import Ledger, name_key

M = TypeVar("M", bound=BaseModel)


class Store:
    def __init__(self, root: Path) -> None:
        self.root, self.own = root, root / OWN_FOLDER
        self.workshop, self.masters = self.own / "adapters", self.own / "masters"
        self.thumbnails = self.own / "thumbnails"
        self.lock = FileLock(self.own / "lock")
        self.ledger = Ledger(root, f"{OWN_FOLDER}/written")

    def open(self) -> None:
        """Make the folder, clear away what a killed run was writing, and migrate old records."""
        require_writable(self.own / "lock")
        with self.lock:
            for partial in self.root.rglob(f".{'[0-9a-f]' * 16}{PARTIAL_SUFFIX}"):
                if partial.parent != self.workshop:  # Those are written under other locks.
                    partial.unlink(missing_ok=True)
            for sheet in own_sheets(self.root) if self._unmigrated else ():
                self.ledger.remember(sheet, [digest_of(sheet)])
            while self._unmigrated:
                self._adopt(self._unmigrated.popitem()[1])

    def file(self, name: str) -> Path:
        """One that a record or a page names. Neither a name nor a link leads out of the folder."""
        if not (path := self.root / name).resolve().is_relative_to(self.root.resolve()):
            raise UserError(f"{name}: is not in the job's folder")
        return path

    def record_path(self, picture: str) -> Path:
        return self.own / "records" / f"{_key(picture)}.json"

    def decision_path(self, picture: str) -> Path:
        return self.own / "decisions" / f"{_key(picture)}.json"

    def thumbnail_path(self, name: str) -> Path:
        """Of a picture, or of a product."""
        return self.thumbnails / f"{_key(name)}.jpg"

    def preview_path(self, picture: str) -> Path:
        """Of a TIFF."""
        return self.thumbnails / f"{_key(picture)}-large.jpg"

    def record(self, picture: str) -> Record | None:
        """None if there is none, or if it is damaged."""
        if found := _read(self.record_path(picture), Record, RECORD_VERSION):
            return found
        old = self._unmigrated.get(name_key(picture))
        return old.record if old else None

    def records(self) -> Iterator[Record]:
        return (found for _, found in self._all(Record))

    def decision(self, picture: str) -> Decision:
        path = self.decision_path(picture)
        if found := _read(path, Decision, DECISION_VERSION):
            return found
        if path.exists():
            raise UserError(
                f"{path}: holds your decisions on {picture}, and is damaged; "
                "restore it, or delete it to forget them"
            )
        old = self._unmigrated.get(name_key(picture))
        return old.decision if old else Decision(picture=picture)

    def decide(self, decided: Decision) -> None:
        """Hold the lock from reading the decision until this."""
        _write(self.decision_path(decided.picture), decided)

    def states(self, of: Record | None) -> dict[str, State]:
        return (
            {name: stamp.state(self.root / name) for name, stamp in of.files.items()} if of else {}
        )

    def commit(
        self, new: Record, files: Mapping[str, bytes], thumbnail: bytes, master: bytes
    ) -> None:
        """A new drawing. Its other formats, if another run has made any, become stale."""
        master_name = f"{_key(new.picture)}-{hashlib.sha256(master).hexdigest()[:8]}.zip"
        with self.lock:
            if self.decision(new.picture).approved:
                raise UserError(
                    f"{new.picture}: was approved while it was being drawn, and is kept"
                )
            old = self.record(new.picture)
            stamps = old.files if old else {}
            found = self._require_ours(new.picture, stamps, files)
            if old and (old.drawing, old.master) != (new.drawing, master_name):
                stamps = {name: stamp.outdone() for name, stamp in stamps.items()}
            write_atomically(self.masters / master_name, master)
            write_atomically(self.thumbnail_path(new.picture), thumbnail)
            self._save(
                new.model_copy(update={"files": stamps, "master": master_name}), files, found
            )
            if old and old.master and old.master != master_name:
                self.master_path(old).unlink(missing_ok=True)

    def add(self, to: Record, files: Mapping[str, bytes]) -> None:
        """More files of a drawing that is there."""
        with self.lock:
            now = self.record(to.picture)
            if now is None or (now.drawing, now.master) != (to.drawing, to.master):
                raise UserError(f"{to.picture}: another run drew it again meanwhile")
            self._save(now, files, self._require_ours(now.picture, now.files, files))

    def master_path(self, of: Record) -> Path:
        return self.masters / Path(of.master or "none").name

    def amend(self, picture: str, news: dict[str, Any]) -> None:
        with self.lock:
            if now := self.record(picture):
                _write(self.record_path(picture), now.model_copy(update=news))

    def fail(self, blank: Record, error: str) -> None:
        with self.lock:
            old = self.record(blank.picture)
            # A damaged record is kept as evidence.
            if old or not self.record_path(blank.picture).exists():
                failed = old if old and old.request else blank
                _write(self.record_path(blank.picture), failed.model_copy(update={"error": error}))

    def _require_ours(
        self, picture: str, stamps: Mapping[str, Stamp], files: Mapping[str, bytes]
    ) -> dict[str, str | None]:
        """The digests of what `files` would replace, which must be ours or already equal."""
        found = {}
        for name, content in files.items():
            stamp = stamps.get(name, Stamp(sha256=""))
            found[name] = stamp.digest_now(self.root / name)
            if found[name] not in {None, stamp.sha256, stamp.earlier, _digest(content)}:
                path = self.record_path(picture)
                damaged = path.exists() and not self.record(picture)
                why = f"its record, {path}, is damaged" if damaged else "this job did not write it"
                raise UserError(
                    f"{self.root / name}: was left as it is, because {why}; move it away to remake it"
                )
        return found

    def _save(
        self, of: Record, files: Mapping[str, bytes], found: Mapping[str, str | None]
    ) -> None:
        """The record goes first and knows both contents, so the next run recognises any kill."""
        stamps = dict(of.files)
        with ExitStack() as renames:
            for name, content in files.items():
                partial = renames.enter_context(atomic_path(self.root / name))
                partial.write_bytes(content)
                stamps[name] = Stamp(
                    sha256=_digest(content),
                    size=len(content),
                    modified_ns=partial.stat().st_mtime_ns,
                    earlier=found[name],
                )
            _write(
                self.record_path(of.picture), of.model_copy(update={"files": stamps, "error": None})
            )

    @cached_property
    def _unmigrated(self) -> dict[str, Migrated]:
        """A dry run reads these in place."""
        return migrate(self._all(RecordV1), self.root)

    def _adopt(self, old: Migrated) -> None:
        """Each step may be repeated after a kill."""
        picture = old.record.picture
        if not self.record_path(picture).exists():
            if old.decision != Decision(picture=picture):
                self.decide(old.decision)
            with suppress(FileNotFoundError):
                (self.thumbnails / f"{old.files[0].stem}.jpg").replace(self.thumbnail_path(picture))
            _write(self.record_path(picture), old.record)
        for path in old.files:
            path.unlink(missing_ok=True)

    def _all(self, kind: type[M]) -> Iterator[tuple[Path, M]]:
        for path in (self.own / "records").glob("*.json"):
            with suppress(UserError):
                if found := _read(path, kind, RECORD_VERSION):
                    yield path, found


def _key(name: str) -> str:
    return name_key(f"{name}/")  # The slash keeps these apart from version 1's keys.


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _write(path: Path, stored: BaseModel) -> None:
    write_atomically(path, json.dumps(stored.model_dump(), indent=1).encode())


def _read(path: Path, kind: type[M], latest: int) -> M | None:
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > latest:
            raise UserError(f"{path}: was written by a later release; update ComfyUI-CareCom")
        return kind.model_validate(content)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
