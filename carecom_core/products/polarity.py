"""Which side of a mask is the product."""

import numpy as np
from scipy import ndimage

from carecom_core.imaging.masks import border_of
from carecom_core.imaging.pixels import Array, resize, size_of, thumbnail

JUDGING_SIZE = 200
FLAT = 2.5 / 255


def is_inverted(mask: Array, pixels: Array) -> bool:
    """Whether white marks the backdrop of the picture `pixels`.

    The side that holds the corners is backdrop, unless the product was trimmed tightly. Then the
    picture tells: a backdrop that was wiped away is flat, and a product is not.
    """
    photo = thumbnail(pixels, JUDGING_SIZE)
    white = resize(mask, size_of(photo)) > 0.5
    if white.all() or not white.any():
        return False
    corners = int((mask[[0, 0, -1, -1], [0, -1, 0, -1]] > 0.5).sum())
    wiped = [_wiped_colour(photo, side) for side in (white, ~white)]
    if corners in {0, 4}:
        inner, outer = wiped[::-1] if corners else wiped
        is_frame = (
            _is_blank(inner) and not _is_blank(outer) and _is_enclosed(white != bool(corners))
        )
        return bool(corners) != (is_frame or _only_slivers(white != bool(corners)))
    for tells in (_is_blank, lambda colour: colour is not None):
        if tells(wiped[0]) != tells(wiped[1]):
            return tells(wiped[0])
    # Black is the product only if it holds the middle, and the frame cuts it off at one end.
    in_the_middle = not white[len(white) // 2, white.shape[1] // 2]
    return corners == 2 and in_the_middle and _sides(white) > _sides(~white)


def _wiped_colour(photo: Array, side: Array) -> Array | None:
    """The one colour of a side, if it has only one."""
    colours = photo[ndimage.binary_erosion(side, iterations=2, border_value=1)]
    if not len(colours):
        return None
    colour = np.median(colours, axis=0)
    return colour if (np.abs(colours - colour).max(axis=1) < FLAT).mean() > 0.95 else None


def _is_blank(colour: Array | None) -> bool:
    return colour is not None and bool(colour.max() < FLAT or colour.min() > 1 - FLAT)


def _is_enclosed(side: Array) -> bool:
    return not border_of(side).any()


def _sides(side: Array) -> int:
    return sum(bool(edge.any()) for edge in (side[0], side[-1], side[:, 0], side[:, -1]))


def _is_central(side: Array) -> bool:
    height, width = side.shape
    return bool(side[height // 3 : height - height // 3, width // 3 : width - width // 3].any())


def _only_slivers(side: Array) -> bool:
    """What is left at the waist of a product that reaches all four corners."""
    return not _is_central(side) and _sides(side) >= 2 and side.mean() < 0.25
