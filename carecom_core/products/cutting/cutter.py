"""From photos to views. Models load only for a photo that has not been cut before."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from carecom_core.imaging.pixels import to_depth
from carecom_core.products.cutting.photo import Matte, Photo
from carecom_core.products.product import View
from carecom_core.support.errors import UserError, about
from carecom_core.support.hub import MissingModel

if TYPE_CHECKING:
    from carecom_core.products.cutting.models import CuttingModels

KEYED = "the models for cutting out could not be loaded, so it was only keyed by colour"


class Cutter:
    """Use it on one thread."""

    def __init__(
        self,
        load: Callable[[], CuttingModels] | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
        cache_folder: Path | None = None,
    ) -> None:
        """`load` is called before each photo that needs the models. It should keep them."""
        self.load, self._progress, self._cache = load or loader(None, None), progress, cache_folder
        self._missing: MissingModel | None = None

    def views(self, sources: Sequence[View | Photo]) -> list[View]:
        return all_views(self.attempt(sources))

    def attempt(self, sources: Sequence[View | Photo]) -> list[View | UserError]:
        """As `views`, with the error in place of each photo that cannot be cut."""
        photos = [source for source in sources if isinstance(source, Photo)]
        outcomes = self._cut_all(photos) if photos else {}
        return [outcomes[each] if isinstance(each, Photo) else each for each in sources]

    def _cut_all(self, photos: list[Photo]) -> dict[Photo, View | UserError]:
        from carecom_core.products.cutting.cache import Entry, default_folder
        from carecom_core.products.cutting.reading import read_matte

        entries = {photo: Entry(self._cache or default_folder(), photo) for photo in photos}
        outcomes: dict[Photo, View | UserError] = {
            photo: _view(photo, matte) for photo in photos if (matte := entries[photo].read())
        }
        new = [photo for photo in photos if photo not in outcomes]
        for done, photo in enumerate(new):
            try:
                with about(photo.name):
                    if models := self._models():
                        self._progress(done, len(new))
                        matte = read_matte(models, photo)
                        outcomes[photo] = _view(photo, matte)
                        entries[photo].write(matte)
                    else:
                        outcomes[photo] = _view(photo, self._keyed(photo))
            except UserError as error:
                outcomes[photo] = error
            except Exception as error:  # One photo must not end a night's run.
                outcomes[photo] = UserError(f"{photo.name}: could not be cut out ({error!r})")
        if new and not self._missing:
            self._progress(len(new), len(new))
        return outcomes

    def _models(self) -> CuttingModels | None:
        try:
            return None if self._missing else self.load()
        except MissingModel as error:
            self._missing = error
            return None

    def _keyed(self, photo: Photo) -> Matte:
        from carecom_core.products.cutting.keying import keyed_matte

        pixels = photo.picture.pixels
        alpha = None if photo.hint else keyed_matte(pixels)
        if alpha is None:
            raise UserError(f"has no mask, and cutting it out needs the models. {self._missing}")
        return Matte(to_depth(alpha, np.uint8), pixels, (KEYED,))


def all_views(outcomes: Sequence[View | UserError]) -> list[View]:
    """Raises the first error, if there is one."""
    for outcome in outcomes:
        if isinstance(outcome, UserError):
            raise outcome
    return [outcome for outcome in outcomes if isinstance(outcome, View)]


@cache
def loader(folder: Path | None = None, dinov2: Path | None = None) -> Callable[[], CuttingModels]:
    """Loads the models onto the best device, once for the whole process."""

    @cache
    def load() -> CuttingModels:
        from carecom_core.products.cutting.models import CuttingModels

        return CuttingModels(folder, dinov2).fastest()

    return load


def _view(photo: Photo, matte: Matte) -> View:
    pixels = photo.picture.pixels
    colours = None if matte.colours is pixels else matte.colours
    view = replace(View.of(pixels, matte.alpha), profile=photo.picture.profile, colours=colours)
    return view.doubted(photo.name, matte.doubts)
