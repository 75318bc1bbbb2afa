"""Masks: cleaning those that arrive noisy or at another size, and their shapes."""

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Size
from carecom_core.imaging.pixels import EMPTY_LEVEL, Array, resize, size_of, to_float
from carecom_core.support.errors import UserError


def clean(mask: Array) -> Array:
    """Floats in which nearly empty is 0 and nearly full is 1."""
    mask = to_float(mask)
    return np.where(mask < EMPTY_LEVEL, 0, np.where(mask > 1 - EMPTY_LEVEL, 1, mask))


def fit_mask(mask: Array, size: Size) -> Array:
    """A clean mask at `size`, which must have the same proportions."""
    require_proportions(size_of(mask), size, "the mask")
    return clean(resize(mask, size))


def require_proportions(given: Size, size: Size, what: str = "it") -> None:
    width, height = given
    rounding = max(width, height, *size)
    if abs(width * size[1] - height * size[0]) > max(rounding, 0.01 * width * size[1]):
        raise UserError(
            f"{what} is {width} x {height} and the picture is {size[0]} x {size[1]}; "
            "they must have the same proportions"
        )


def border_of(array: Array, width: int = 1) -> Array:
    """The pixels within `width` of the edge, in one row."""
    strips = array[:width], array[-width:], array[:, :width], array[:, -width:]
    return np.concatenate([strip.reshape(-1, *array.shape[2:]) for strip in strips])


def large_parts(selected: Array, share: float) -> Array:
    """Without the islands that are smaller than `share` of the largest."""
    islands = ndimage.label(selected)[0]
    areas = np.bincount(islands.ravel(), selected.ravel())
    return np.asarray((areas > share * areas.max())[islands])


def signed_distance(selected: Array) -> Array:
    """Pixels to the outline, positive inside. The picture's edge is no outline."""
    if selected.all() or not selected.any():
        return np.where(selected, 1e4, -1e4).astype(np.float32)
    inside, outside = map(ndimage.distance_transform_edt, (selected, ~selected))
    return np.where(selected, inside - 0.5, 0.5 - outside).astype(np.float32)


def flooded(passable: Array) -> Array:
    """The passable pixels that can be reached from the picture's border."""
    regions = ndimage.label(passable)[0]
    return np.isin(regions, border_of(regions)) & passable


def hemmed_in(outline: Array) -> Array:
    """Pixels with outline to their left and right, above and below."""
    sides = [
        np.flip(np.maximum.accumulate(np.flip(outline, flip), axis), flip)
        for axis in (0, 1)
        for flip in ((), (axis,))
    ]
    return np.asarray(np.logical_and.reduce(sides))
