"""A folder of cut-outs. A file there is replaced only if we wrote it and nobody has changed it."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from carecom_core.imaging.files import encode_picture
from carecom_core.products.product import View
from carecom_core.support.errors import UserError
from carecom_core.support.files import digest_of, folded, require_writable, write_atomically

LEDGER = ".carecom-cut.json"
FORMAT_VERSION = 1


class CutFolder:
    def __init__(self, folder: Path) -> None:
        self.folder, self._ledger = folder, folder / LEDGER

    def path_for(self, photo: Path) -> Path:
        return self.folder / f"{photo.stem}.png"

    def require_room(self, photos: Sequence[Path]) -> None:
        """Refuse, before any slow work, what could not be saved afterwards."""
        owners: dict[str, Path] = {}
        for photo in photos:
            path = self.path_for(photo)
            if (other := owners.setdefault(folded(path.name), photo)) != photo:
                raise UserError(f"{other} and {photo} would both be saved as {path}; rename one")
            if path.exists() and path.samefile(photo):
                raise UserError(f"{path}: is the photo itself; choose another folder")
            self._require_ours(path)
            require_writable(path)

    def save(self, photo: Path, view: View) -> Path:
        path, content = self.path_for(photo), encode_picture(view.picture(), "png")
        self._require_ours(path)
        # The ledger goes first and knows both contents, so that a kill leaves a file that it knows.
        digests = [
            hashlib.sha256(content).hexdigest(),
            *([digest_of(path)] if path.exists() else []),
        ]
        ledger = {"format_version": FORMAT_VERSION, "files": self._written() | {path.name: digests}}
        write_atomically(self._ledger, json.dumps(ledger, indent=1).encode())
        write_atomically(path, content)
        return path

    def _require_ours(self, path: Path) -> None:
        if path.is_file() and digest_of(path) not in self._written().get(path.name, ()):
            raise UserError(
                f"{path}: is retouched, or is somebody else's; move it away to cut again"
            )

    def _written(self) -> dict[str, list[str]]:
        """Nothing, if the ledger is missing or damaged."""
        try:
            ledger = json.loads(self._ledger.read_bytes())
            if ledger["format_version"] > FORMAT_VERSION:
                raise UserError(f"{self._ledger}: is from a later release; update ComfyUI-CareCom")
            return dict(ledger["files"])
        except (OSError, ValueError, KeyError, TypeError):
            return {}
