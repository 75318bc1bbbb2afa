"""Products on disk: one picture, or a folder of views with their masks."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from carecom_core.imaging.formats import format_of, list_folder, list_pictures, passed_over
from carecom_core.products.listing import LISTING, listing_for, unused_in_listing
from carecom_core.products.product import require_view_count
from carecom_core.support.errors import UserError, about
from carecom_core.support.files import folded, legible

MASK_ENDINGS = "_mask", "-mask", ".mask", " mask", "_Mask", "-Mask"
MASK_SUFFIXES = ".png", ".PNG", ".jpg", ".JPG", ".jpeg", ".tif", ".tiff", ".webp"
MASK_FOLDERS = "masks", "Masks", "mask", "mattes"
OWN_ADAPTER = "adapter.safetensors"


@dataclass(frozen=True)
class ViewFiles:
    photo: Path
    mask: Path | None = None

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.photo, self.mask) if self.mask else (self.photo,)


def pair_masks(pictures: Iterable[Path]) -> list[ViewFiles]:
    """Each of a folder's pictures that is not another's mask, with its own."""
    views = [ViewFiles(path, _mask_for(path)) for path in pictures]
    masks = {folded(str(view.mask)) for view in views if view.mask}
    views = [view for view in views if folded(str(view.photo)) not in masks]
    photos = [view for view in views if view.photo.stem.casefold() != "mask"]
    if len(views) == 2 and len(photos) == 1 and not photos[0].mask:
        (mask,) = (view.photo for view in views if view not in photos)
        return [ViewFiles(photos[0].photo, mask)]
    return views


def _mask_for(photo: Path) -> Path | None:
    """`mug.png`, `mug_mask.png` or the like beside `mug.jpg`, or any of those in `masks`."""
    stems = [photo.stem + ending for ending in MASK_ENDINGS]
    marked = [stem + suffix for stem in stems for suffix in MASK_SUFFIXES]
    same = [photo.stem + suffix for suffix in MASK_SUFFIXES]
    names = [*same[:2], *marked] if format_of(photo) != "png" else marked
    candidates = [photo.with_name(name) for name in names]
    for folder in filter(Path.is_dir, (photo.with_name(name) for name in MASK_FOLDERS)):
        candidates += [folder / name for name in same + marked]
    # Path.is_file raises for a name that is too long.
    return next(filter(os.path.isfile, candidates), None)


def product_paths(folder: Path) -> list[Path]:
    """Each picture that is not a mask, and each folder of views."""
    entries = list_folder(folder)
    views = pair_masks(path for path in entries if not path.is_dir())
    photos = {view.photo for view in views}
    of_masks = {folded(str(view.mask.parent)) for view in views if view.mask}
    return [p for p in entries if p in photos or (p.is_dir() and folded(str(p)) not in of_masks)]


def product_name(product: Path) -> str:
    return product.name if product.is_dir() else product.stem


def find_views(product: Path) -> list[ViewFiles]:
    """A product's files, in natural name order."""
    if not product.exists():
        raise UserError(f"{product}: no such file or folder")
    if product.is_dir():
        views = pair_masks(list_pictures(product))
    else:
        views = [ViewFiles(product, _mask_for(product))]
        if not views[0].mask and any(product.parent.glob("[Mm]ask.*")):
            paired = pair_masks(list_pictures(product.parent))
            views = [view for view in paired if view.photo.name == product.name] or views
    with about(product):
        require_view_count(len(views))
    return views


def files_of(product: Path) -> list[Path]:
    """Every file that reading the product may open."""
    pictures = [path for view in find_views(product) for path in view.paths]
    return [*pictures, *filter(None, [listing_for(product)])]


def unused_in(product: Path) -> list[str]:
    """Notes on what a product's folder holds besides its views."""
    if not product.is_dir():
        return []
    return passed_over(product, {*_with_folders(find_views(product)), product / OWN_ADAPTER})


def unused_among_products(folder: Path, others: Iterable[Path] = ()) -> list[str]:
    """The same, for a folder of products. `others` have a use of their own."""
    products = product_paths(folder)
    adapters = [adapter_beside(product) for product in products]
    pictures = _with_folders(pair_masks(list_pictures(folder)))
    notes = passed_over(folder, {*products, *adapters, *pictures, *others, folder / LISTING})
    return notes + unused_in_listing(folder / LISTING, products)


def _with_folders(views: Iterable[ViewFiles]) -> list[Path]:
    return [each for view in views for path in view.paths for each in (path, path.parent)]


def adapter_beside(product: Path) -> Path:
    return product.parent / f"{product_name(product)}.safetensors"


def find_hero(views: list[ViewFiles], name: str | None) -> int:
    """The index of the view with that file name or stem; the first if there is no name."""
    for index, files in enumerate(views):
        if name is None or legible(name) in map(legible, (files.photo.name, files.photo.stem)):
            return index
    names = ", ".join(files.photo.name for files in views)
    raise UserError(f"{views[0].photo.parent}: has no view named {name!r}; its views are {names}")
