"""What can be known of a job's inputs before any is decoded."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from carecom_core.imaging.files import read_size
from carecom_core.jobs.item import Item
from carecom_core.jobs.record import Request
from carecom_core.products.folders import ViewFiles, files_of, find_hero, find_views
from carecom_core.support.errors import UserError, about
from carecom_core.support.files import digest_of, require_file


class Inputs:
    """Each file is listed, measured and hashed once a run."""

    def __init__(self, permit: Callable[[Path], object], *, all_views: bool) -> None:
        self.permit, self.all_views = permit, all_views
        self.digest, self.views = cache(self._digest), cache(self._views)
        self.size = cache(read_size)

    def request(self, item: Item, settings: dict[str, Any], placement: dict[str, Any]) -> Request:
        background, size = self.digest(item.background), self.size(item.background)
        with about(item.background):
            box = item.box.inside(size).corners if item.box else None
        return Request(
            views=self.view_digests(item.product, item.view),
            background=background,
            adapter=self.digest(item.adapter) if item.adapter else None,
            box=box,
            place=None if box else item.place,
            seed=item.seed,
            settings=settings if box else settings | {"placement": placement},
        )

    def view_digests(self, product: Path, view: str | None = None) -> list[str]:
        return [self.digest(path) for files in self.views(product, view) for path in files.paths]

    def _digest(self, path: Path) -> str:
        self.permit(path)
        require_file(path)
        try:
            return digest_of(path)
        except OSError as error:
            raise UserError(f"{path}: cannot be read: {error.strerror}") from error

    def _views(self, product: Path, view: str | None) -> list[ViewFiles]:
        """The views that the renderer reads, the hero first."""
        for path in files_of(product):  # Cutting out the hero looks at the other views too.
            self.permit(path)
        views = find_views(product)
        hero = views.pop(find_hero(views, view))
        return [hero, *views] if self.all_views else [hero]
