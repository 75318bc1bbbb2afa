"""The output folder. Every write happens here, under one lock that all runs share."""

import enum
import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath

from filelock import FileLock

from carecom_core.jobs.item import OWN_FOLDER
from carecom_core.jobs.record import FORMAT_VERSION, Record, Request, Stamp
from carecom_core.support.errors import UserError
from carecom_core.support.files import (
    PARTIAL_SUFFIX,
    atomic_path,
    digest_of,
    require_writable,
    write_atomically,
)


class State(enum.Enum):
    DUE = "due"
    DONE = "done"
    RETOUCHED = "retouched"


class Store:
    def __init__(self, root: Path) -> None:
        self.root, self.own = root, root / OWN_FOLDER
        self.workshop = self.own / "adapters"
        self.lock = FileLock(self.own / "lock")

    def open(self) -> None:
        """Make the folder, and clear away what a killed run was writing."""
        require_writable(self.own / "lock")
        with self.lock:
            for partial in self.root.rglob(f".{'[0-9a-f]' * 16}{PARTIAL_SUFFIX}"):
                if partial.parent != self.workshop:  # Those are written under other locks.
                    partial.unlink(missing_ok=True)

    def record_path(self, output: PurePosixPath | str) -> Path:
        return self.own / "records" / f"{_key(output)}.json"

    def thumbnail_path(self, name: PurePosixPath | str) -> Path:
        return self.own / "thumbnails" / f"{_key(name)}.jpg"

    def record(self, output: PurePosixPath | str) -> Record | None:
        """None if there is none, or if it is damaged."""
        return _read(self.record_path(output))

    def records(self) -> Iterator[Record]:
        for path in (self.own / "records").glob("*.json"):
            with suppress(UserError):
                yield from filter(None, [_read(path)])

    def state(self, record: Record | None, request: Request, names: list[str]) -> State:
        if record is None or record.request is None:
            return State.DUE
        found = {name: self._digest(name, record) for name in names}
        stamps = {name: record.files[name] for name in names if name in record.files}
        if any(found[name] not in {None, s.sha256, s.earlier} for name, s in stamps.items()):
            return State.RETOUCHED
        complete = len(stamps) == len(names) and all(
            found[n] == s.sha256 for n, s in stamps.items()
        )
        wanted = request.key == record.request.key or request.key in record.rejected
        return State.DONE if complete and wanted and not record.error else State.DUE

    def commit(self, record: Record, files: Mapping[str, bytes], thumbnail: bytes) -> None:
        """Write the files, unless any would replace something that is not ours.

        The record goes first and knows both the old and the new content, so a kill at any moment
        leaves a state that the next run recognises.
        """
        digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        with self.lock, ExitStack() as renames:
            old = self.record(record.output)
            stamps = dict(old.files) if old else {}
            for name, content in files.items():
                found, known = self._digest(name, old), stamps.get(name)
                if found not in {
                    None,
                    digests[name],
                    *((known.sha256, known.earlier) if known else ()),
                }:
                    damaged = old is None and self.record_path(record.output).exists()
                    why = (
                        f"its record, {self.record_path(record.output)}, is damaged"
                        if damaged
                        else "this job did not write it"
                    )
                    raise UserError(
                        f"{self.root / name}: was left as it is, because {why}; "
                        "move it away to remake it"
                    )
                partial = renames.enter_context(atomic_path(self.root / name))
                partial.write_bytes(content)
                modified = partial.stat().st_mtime_ns
                stamps[name] = Stamp(
                    sha256=digests[name], size=len(content), modified_ns=modified, earlier=found
                )
            write_atomically(self.thumbnail_path(record.output), thumbnail)
            self._write(record.model_copy(update={"files": stamps}))

    def fail(self, record: Record, error: str) -> None:
        with self.lock:
            old = self.record(record.output)
            # A damaged record is kept as evidence.
            if old or not self.record_path(record.output).exists():
                self._write((old or record).model_copy(update={"error": error}))

    def _write(self, record: Record) -> None:
        content = json.dumps(record.model_dump(), indent=1).encode()
        write_atomically(self.record_path(record.output), content)

    def _digest(self, name: str, record: Record | None) -> str | None:
        path, stamp = self.root / name, record.files.get(name) if record else None
        if not path.is_file():
            return None
        return stamp.digest_now(path) if stamp else digest_of(path)


def _key(name: PurePosixPath | str) -> str:
    return hashlib.sha256(str(name).encode(errors="surrogatepass")).hexdigest()[:24]


def _read(path: Path) -> Record | None:
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path}: was written by a later release; update ComfyUI-CareCom")
        return Record.model_validate(content)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
