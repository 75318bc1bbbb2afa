"""Masks as they arrive: noisy, at another size, or with either polarity."""

import numpy as np

from carecom_core.imaging.box import Size
from carecom_core.imaging.pixels import EMPTY_LEVEL, Array, resize, size_of, to_float
from carecom_core.support.errors import UserError


def clean(mask: Array) -> Array:
    """Floats in which nearly empty is 0 and nearly full is 1."""
    mask = to_float(mask)
    return np.where(mask < EMPTY_LEVEL, 0, np.where(mask > 1 - EMPTY_LEVEL, 1, mask))


def fit_mask(mask: Array, size: Size) -> Array:
    """A clean mask at `size`, which must have the same proportions."""
    width, height = size_of(mask)
    rounding = max(width, height, *size)
    if abs(width * size[1] - height * size[0]) > max(rounding, 0.01 * width * size[1]):
        raise UserError(
            f"the mask is {width} x {height} and the picture is {size[0]} x {size[1]}; "
            "they must have the same proportions"
        )
    return clean(resize(mask, size))


def is_inverted(mask: Array) -> bool:
    """Whether white marks the backdrop. Corners are backdrop, unless the product fills the frame."""
    white = mask > 0.5
    corners = white[[0, 0, -1, -1], [0, -1, 0, -1]].sum()
    in_corners = bool(corners > 2 if corners != 2 else border_of(white).mean() > 0.5)
    rest, (height, width) = white != in_corners, white.shape
    if not rest.any():
        return False
    central = rest[height // 3 : height - height // 3, width // 3 : width - width // 3].any()
    sides = sum(edge.any() for edge in (rest[0], rest[-1], rest[:, 0], rest[:, -1]))
    only_slivers = not central and sides >= 2 and rest.mean() < 0.25
    return in_corners != only_slivers


def border_of(array: Array, width: int = 1) -> Array:
    """The pixels within `width` of the edge, in one row."""
    strips = array[:width], array[-width:], array[:, :width], array[:, -width:]
    return np.concatenate([strip.reshape(-1, *array.shape[2:]) for strip in strips])
