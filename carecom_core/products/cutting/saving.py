"""A folder of cut-outs."""

from collections.abc import Sequence
from pathlib import Path

from carecom_core.imaging.files import encode_picture
from carecom_core.products.product import View
from carecom_core.support.errors import UserError
from carecom_core.support.files import folded
from carecom_core.support.ownership import Ledger, refuse_inputs


class CutFolder:
    def __init__(self, folder: Path) -> None:
        self.folder, self._ledger = folder, Ledger(folder)

    def path_for(self, photo: Path) -> Path:
        return self.folder / f"{photo.stem}.png"

    def require_room(self, photos: Sequence[Path], inputs: Sequence[Path]) -> None:
        """Refuse, before any slow work, what could not be saved afterwards."""
        paths, owners = list(map(self.path_for, photos)), dict[str, Path]()
        for photo, path in zip(photos, paths, strict=True):
            if (other := owners.setdefault(folded(path.name), photo)) != photo:
                raise UserError(f"{other} and {photo} would both be saved as {path}; rename one")
        refuse_inputs(paths, inputs)
        self._ledger.require_room(paths)

    def save(self, photo: Path, view: View) -> Path:
        path = self.path_for(photo)
        self._ledger.write({path: encode_picture(view.picture(), "png")})
        return path
