"""Products on disk: one picture, or a folder of views with their masks."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from carecom_core.imaging.files import format_of, list_pictures, read_picture
from carecom_core.imaging.masks import is_inverted
from carecom_core.imaging.pixels import Array, thumbnail, to_float
from carecom_core.products.product import Product, View, require_view_count
from carecom_core.support.errors import UserError, about


@dataclass(frozen=True)
class ViewFiles:
    photo: Path
    mask: Path | None = None

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.photo, self.mask) if self.mask else (self.photo,)


def pair_masks(pictures: Iterable[Path]) -> list[ViewFiles]:
    """A PNG is the mask of a picture in another format that has the same stem."""
    by_stem = defaultdict(list)
    for path in pictures:
        by_stem[path.stem].append(path)
    views = []
    for paths in by_stem.values():
        photos = [path for path in paths if format_of(path) != "png"]
        mask = next((path for path in paths if format_of(path) == "png"), None)
        views += [ViewFiles(path, mask) for path in photos] or [ViewFiles(path) for path in paths]
    return views


def product_name(product: Path) -> str:
    return product.name if product.is_dir() else product.stem


def find_views(product: Path) -> list[ViewFiles]:
    """A product's files, in natural name order."""
    if not product.exists():
        raise UserError(f"{product}: no such file or folder")
    if product.is_dir():
        views = pair_masks(list_pictures(product))
    else:
        masks = (product.with_suffix(suffix) for suffix in (".png", ".PNG"))
        mask = next(filter(Path.is_file, masks), None) if format_of(product) != "png" else None
        views = [ViewFiles(product, mask)]
    with about(product):
        require_view_count(len(views))
    return views


def find_hero(views: list[ViewFiles], name: str | None) -> int:
    """The index of the view with that file name or stem; the first if there is no name."""
    for index, files in enumerate(views):
        if name in {None, files.photo.name, files.photo.stem}:
            return index
    names = ", ".join(files.photo.name for files in views)
    raise UserError(f"{views[0].photo.parent}: has no view named {name!r}; its views are {names}")


def read_product(path: Path, view: str | None = None, *, hero_only: bool = False) -> Product:
    """The product at `path`, with the view named `view` as its hero."""
    views = find_views(path)
    hero = find_hero(views, view)
    if hero_only:
        views, hero = [views[hero]], 0
    return Product(tuple(map(read_view, views)), hero)


def read_view(files: ViewFiles) -> View:
    photo = read_picture(files.photo)
    mask = read_mask(files.mask) if files.mask else photo.alpha
    with about(files.mask or files.photo):
        if files.mask and mask is not None and is_inverted(mask):
            mask = 1 - mask
        view = View.of(photo.pixels, mask, transparent=photo.alpha is not None)
    return replace(view, profile=photo.profile)


def read_mask(path: Path) -> Array:
    """A mask file's transparency if it has any, else its brightness."""
    picture = read_picture(path)
    if picture.alpha is not None:
        return to_float(picture.alpha)
    if np.ptp(thumbnail(picture.pixels, 64), axis=2).max() > 0.1 and _is_shaded(picture.pixels):
        raise UserError(f"{path}: stands for a mask but is a colour picture; rename or replace it")
    return to_float(picture.pixels.max(axis=2))


def _is_shaded(pixels: Array) -> bool:
    return len(np.unique(pixels[::4, ::4].max(axis=2))) > 16
