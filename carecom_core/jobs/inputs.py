"""What can be known of a job's inputs before any is decoded."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from carecom_core.imaging.box import Size
from carecom_core.imaging.files import read_size
from carecom_core.jobs.item import Item
from carecom_core.jobs.record import Request
from carecom_core.products.folders import ViewFiles, files_of, find_hero, find_views
from carecom_core.products.listing import listed_facts
from carecom_core.scene.stage import Stage, read_stage, stage_path
from carecom_core.support.errors import UserError
from carecom_core.support.files import digest_of, require_file


class Inputs:
    """Each file is listed, measured and hashed once a run."""

    def __init__(self, permit: Callable[[Path], object], *, all_views: bool) -> None:
        self.permit, self.all_views = permit, all_views
        self.digest, self.views = cache(self._digest), cache(self._views)
        self.size, self.stage, self.facts = (
            cache(read_size),
            cache(self._stage),
            cache(listed_facts),
        )

    def request(self, item: Item, adapter: Path | None, settings: dict[str, Any]) -> Request:
        return Request(
            views=[self.digest(path) for files in self.views_of(item) for path in files.paths],
            background=self.digest(item.background),
            adapter=self.digest(adapter) if adapter else None,
            box=item.box.corners if item.box else None,
            place=None if item.box else item.place,
            seed=item.seed,
            settings=settings,
        )

    def views_of(self, item: Item) -> list[ViewFiles]:
        """Those that are read for it. Choosing one takes them all."""
        return self.views(item.product, item.view, item.chooses_view)

    def frame(self, background: Path) -> Size:
        self.digest(background)  # It must be permitted before it is opened.
        return self.size(background)

    def photos(self, product: Path) -> set[str]:
        """The digests of all its views, whichever the renderer reads."""
        return {self.digest(view.photo) for view in find_views(product)}

    def view_digests(self, product: Path, view: str | None = None) -> list[str]:
        return [self.digest(path) for files in self.views(product, view) for path in files.paths]

    def _digest(self, path: Path) -> str:
        self.permit(path)
        require_file(path)
        try:
            return digest_of(path)
        except OSError as error:
            raise UserError(f"{path}: cannot be read: {error.strerror}") from error

    def _stage(self, background: Path) -> Stage:
        self.permit(stage_path(background))
        return read_stage(background)

    def _views(self, product: Path, view: str | None, every: bool = False) -> list[ViewFiles]:
        """The views that the renderer reads, the hero first."""
        for path in files_of(product):  # Cutting out the hero looks at the other views too.
            self.permit(path)
        views = find_views(product)
        hero = views.pop(find_hero(views, view))
        return [hero, *views] if self.all_views or every else [hero]
