"""The outline of the thing that an artist has clicked on, as a stage's polygons."""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import approximate_polygon, find_contours

from carecom_core.imaging.box import Size
from carecom_core.imaging.masks import large_parts
from carecom_core.imaging.pixels import BICUBIC, Array, resize
from carecom_core.products.cutting.prompts import Ask, Prompt, grid_for
from carecom_core.scene.stage import Point, Polygon
from carecom_core.support.errors import UserError

LARGEST = 0.5
"""Of the plate. Anything larger is the room, and not a thing in it."""
WHOLE_BONUS = 0.04
"""In SAM's quality, for each doubling of the area: a click on a leg usually means the chair."""
SPECK, TOLERANCE = 0.03, 0.4
"""The share of the largest part below which a part or a hole is dropped; and pixels of outline."""


def thing_at(ask: Ask, at: Point, size: Size) -> list[Polygon]:
    """`ask` is SAM's embedding of a plate of that `size`."""
    x, y = (min(int(share * n), n - 1) for share, n in zip(at, grid_for(size), strict=True))
    masks = ask([Prompt(keep=((x, y),))])
    shares = masks.selected.mean(axis=(1, 2))
    is_thing = (shares > 0) & (shares < LARGEST)
    if not is_thing.any():
        raise UserError("no thing was found there; click the middle of one")
    merit = np.where(is_thing, masks.quality + WHOLE_BONUS * np.log2(shares + 1e-9), -np.inf)
    return outlines(resize(masks.logits[merit.argmax()], size, BICUBIC))


def outlines(logits: Array) -> list[Polygon]:
    """One polygon for each large part of what is positive. It keeps its holes."""
    parts, count = ndimage.label(large_parts(logits > 0, SPECK))
    size, polygons = np.array(logits.shape[::-1]), []
    for number in range(1, count + 1):
        own = np.where((logits > 0) & (parts != number), -1, logits)
        rings = sorted(find_contours(np.pad(own, 1, constant_values=-1), 0), key=len, reverse=True)
        rings = [approximate_polygon(r, TOLERANCE) for r in rings if len(r) > SPECK * len(rings[0])]
        points = ((_joined(rings)[:, ::-1] - 0.5) / size).clip(0, 1).round(5)
        polygons.append(tuple(map(tuple, points.tolist())))
    return [polygon for polygon in polygons if len(polygon) > 2]


def _joined(rings: list[Array]) -> Array:
    """The keyhole method: each hole is reached from the nearest point so far, and left the same way."""
    path = rings[0]
    for ring in rings[1:]:
        distances, nearest = KDTree(path).query(ring)
        start = int(distances.argmin())
        door = nearest[start]
        path = np.concatenate([path[: door + 1], ring[start:], ring[: start + 1], path[door:]])
    return path
