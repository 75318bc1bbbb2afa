"""Whose file is it? The rule that every writer keeps.

1. An input is never replaced.
2. A file that the user did not name is replaced only if we wrote it and nobody has changed it.
3. A file that the user named is replaced only by its own kind. Each format checks that itself.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from filelock import FileLock

from carecom_core.support.errors import UserError
from carecom_core.support.files import digest_of, folded, require_writable, write_atomically

LEDGER = ".carecom"
FORMAT_VERSION = 1


def refuse_inputs(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """By identity, so that a link or another spelling does not hide an input."""
    present = [path for path in inputs if path and path.exists()]
    for output in outputs:
        if output.exists() and any(map(output.samefile, present)):
            raise UserError(f"{output}: is one of the inputs; choose another output")


class Ledger:
    """The digests of the files that we wrote under `folder`, an entry for each."""

    def __init__(self, folder: Path, entries: str = LEDGER) -> None:
        self.folder, self._entries = folder, folder / entries

    def may_write(self, path: Path) -> bool:
        return not path.exists() or (path.is_file() and digest_of(path) in self._known(path))

    def require_room(self, paths: Iterable[Path]) -> None:
        """Refuse, before any slow work, what could not be written afterwards."""
        for path in paths:
            if not self.may_write(path):
                raise UserError(
                    f"{path}: is somebody else's file, or was changed since we wrote it; "
                    "move it away, or choose another output"
                )
            require_writable(path)

    def write(self, files: Mapping[Path, bytes]) -> None:
        """All of them or, if one is somebody else's, none. A file that is already right stays."""
        digests = {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}
        require_writable(lock := self._entries / "lock")
        with FileLock(lock):
            found = {path: digest_of(path) if path.is_file() else None for path in files}
            changing = [path for path in files if found[path] != digests[path]]
            self.require_room(changing)
            for path in files:
                # The entry goes first and knows both contents, so a kill leaves a file that it knows.
                self.remember(path, [digests[path], *filter(None, [found[path]])])
                if path in changing:
                    write_atomically(path, files[path])

    def remember(self, path: Path, digests: list[str]) -> None:
        entry = {"format_version": FORMAT_VERSION, "sha256": digests}
        write_atomically(self._entry(path), json.dumps(entry).encode())

    def _entry(self, path: Path) -> Path:
        return self._entries / f"{name_key(path.relative_to(self.folder).as_posix())}.json"

    def _known(self, path: Path) -> list[str]:
        """Nothing, if the entry is missing, damaged or a later release's."""
        try:
            entry = json.loads(self._entry(path).read_bytes())
            return list(entry["sha256"]) if entry["format_version"] <= FORMAT_VERSION else []
        except (OSError, ValueError, KeyError, TypeError):
            return []


def name_key(name: str) -> str:
    """A short file name that stands for `name` on any system."""
    return hashlib.sha256(folded(name).encode(errors="surrogatepass")).hexdigest()[:24]
