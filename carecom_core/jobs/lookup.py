"""Finding the files that a table's rows name."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path, PurePosixPath

from carecom_core.jobs.item import OWN_FOLDER, picture_name
from carecom_core.jobs.record import Record
from carecom_core.jobs.source import Source, absolute
from carecom_core.jobs.store import Store
from carecom_core.jobs.table import Row
from carecom_core.products.folders import product_paths
from carecom_core.support.errors import UserError
from carecom_core.support.files import folded

LONGEST_NAME = 1000


def find_products(folder: Path) -> list[Path]:
    """Those in `folder`, which may also be a job's output folder."""
    return [path for path in product_paths(folder) if path.name != OWN_FOLDER]


class Lookup:
    def __init__(self, table: Path, out: Path, permit: Callable[[Path], Path]) -> None:
        self.table, self.store, self.permit = table, Store(out), permit
        self._in, self._listing = cache(self._find_in), cache(_listing)
        self._remembered = cache(lambda source: source.find(out))

    def record_for(self, row: Row) -> Record | None:
        product, background = _spelt(row.product), _spelt(row.background)
        names = (
            picture_name(each, background.stem, row.variant or 1)
            for each in (product.name, product.stem)
        )
        return next(filter(None, map(self.store.record, names)), None)

    def locate(
        self, name: str, folder: Path | None, known: Source | None, *, trusted: bool
    ) -> Path:
        """In `folder`, beside the table, or where the job `known` it to be.

        The review sheet's rows are `trusted` to mean what the job knows, and not a namesake that
        lies where the sheet was saved. What is not found is returned all the same, to fail alone.
        """
        if "\0" in name or len(name) > LONGEST_NAME:
            raise UserError(f"{name[:40]!r} is not a file's name")
        if known and folded(str(_spelt(name))) not in map(
            folded, (known.name, Path(known.name).stem)
        ):
            known = None
        if known and trusted and (path := self._remembered(known)):
            return self.permit(path)
        bases = [folder] if folder else []
        bases += [] if known and trusted else [self.table.parent]
        for base in bases:
            if path := self._in(base, name):
                return path
        if known and (path := self._remembered(known)):
            return self.permit(path)
        if known and not folder and trusted:
            raise UserError(
                f"{known.name} is no longer where the job last found it; "
                "give the folders of products and backgrounds as well as the table"
            )
        return self.permit(absolute((folder or self.table.parent) / _spelt(name)))

    def _find_in(self, base: Path, name: str) -> Path | None:
        """As written; else without regard to case, accents' encoding or a missing suffix."""
        path = self.permit(absolute(base / _spelt(name)))
        if os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long.
            return path
        near = self._listing(path.parent).get(folded(path.name), [])
        if len(near) > 1:
            raise UserError(f"{name!r} could be {near[0].name} or {near[1].name}")
        return self.permit(near[0]) if near else None


def _spelt(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))


def _listing(folder: Path) -> dict[str, list[Path]]:
    names: dict[str, list[Path]] = {}
    for path in find_products(folder) if os.path.isdir(folder) else []:  # noqa: PTH112 - As above.
        for name in {path.name, path.stem}:
            names.setdefault(folded(name), []).append(path)
    return names
