"""Mask files, and whether one belongs to the photo that it lies beside."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from carecom_core.imaging.files import read_orientation, read_picture, turned_upright
from carecom_core.imaging.masks import clean, fit_mask
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, resize, size_of, thumbnail, to_float
from carecom_core.products.polarity import is_inverted
from carecom_core.products.views import is_opaque
from carecom_core.support.errors import UserError, about

JUDGING_SIZE = 256
CLEARLY = 1.4
"""How much better one outline must follow the photo's edges than another."""
ANOTHER_PICTURE = "stands for a mask but is {}; rename or replace it"


def read_mask(path: Path) -> Array:
    """A mask file's transparency if it has any, else its brightness."""
    picture = read_picture(path)
    with about(path):
        return _mask_in(picture)


def read_mask_of(photo: Picture, photo_path: Path, path: Path) -> Array:
    """The mask at `path`, upright, at the photo's size and white on the product."""
    given = read_picture(path)
    with about(path):
        mask = _mask_in(given)
        if read_orientation(path) == 1 and (orientation := read_orientation(photo_path)) != 1:
            mask = _upright(mask, turned_upright(mask, orientation), photo)
        mask = fit_mask(mask, photo.size)
        if _is_another_photo(given, mask, photo):
            raise UserError(ANOTHER_PICTURE.format(f"another photo than {photo_path.name}"))
    return 1 - mask if is_inverted(mask, photo.pixels) else mask


def is_silhouette(picture: Picture) -> bool:
    """Whether a picture is only a white shape on black."""
    small = thumbnail(picture.pixels, JUDGING_SIZE)
    white, black = small.min(axis=2) > 0.98, small.max(axis=2) < 0.02
    rim = ndimage.binary_dilation(white, iterations=2) & ndimage.binary_dilation(
        black, iterations=2
    )
    return bool(black[0, 0] and white.mean() > 0.01 and (white | black | rim).mean() > 0.99)


def _mask_in(picture: Picture) -> Array:
    if picture.alpha is not None and not is_opaque(picture.alpha):
        return to_float(picture.alpha)
    if np.ptp(thumbnail(picture.pixels, 64), axis=2).max() > 0.1 and _is_shaded(picture.pixels):
        raise UserError(ANOTHER_PICTURE.format("a colour picture"))
    return to_float(picture.pixels.max(axis=2))


def _is_shaded(pixels: Array) -> bool:
    return len(np.unique(pixels[::4, ::4].max(axis=-1))) > 16


def _is_another_photo(given: Picture, mask: Array, photo: Picture) -> bool:
    """A cut-out with other colours than the photo's, or a grey picture with other edges."""
    if is_opaque(given.alpha):
        small = clean(thumbnail(mask, JUDGING_SIZE))
        grey = ndimage.binary_erosion((small > 0.05) & (small < 0.95), iterations=2)
        smaller_side = min((small > 0.5).sum(), (small <= 0.5).sum())
        return bool(grey.sum() > 0.3 * smaller_side and _edge_support(mask, photo) < 2)
    own = thumbnail(photo.pixels, 64)
    other, inside = resize(given.pixels, size_of(own)), resize(mask, size_of(own)) > 0.99
    if not inside.any():
        return False
    return bool(other[inside].std(axis=0).max() > 0.03 and np.abs(own - other)[inside].mean() > 0.1)


def _upright(as_given: Array, turned: Array, photo: Picture) -> Array:
    """A mask without an orientation may have been drawn on the photo as stored, or as shown."""
    if (as_given.shape[0] > as_given.shape[1]) != (turned.shape[0] > turned.shape[1]):
        upright_is_tall = photo.size[1] > photo.size[0]
        return as_given if (len(as_given) > as_given.shape[1]) == upright_is_tall else turned
    shown, stored = (_edge_support(mask, photo) for mask in (as_given, turned))
    if stored > CLEARLY * shown:
        return turned
    if shown > CLEARLY * stored or np.abs(as_given - turned).sum() < 0.05 * as_given.sum():
        return as_given
    raise UserError(
        "could belong to its photo as stored or as turned upright; "
        "save the photo again, so that it needs no turning"
    )


def _edge_support(mask: Array, photo: Picture) -> float:
    """How much stronger the photo's edges are along the mask's outline than elsewhere."""
    small = thumbnail(photo.pixels, JUDGING_SIZE)
    edges = ndimage.morphological_gradient(small, (3, 3, 1)).max(axis=2)
    outline = ndimage.morphological_gradient(resize(mask, size_of(small)), 3)
    return float((edges * outline).sum() / (outline.sum() + 1e-6) / (edges.mean() + 1e-6))
