"""Prompts for SAM, from a map of where the product probably is."""

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box
from carecom_core.imaging.masks import large_parts
from carecom_core.imaging.pixels import Array, blur
from carecom_core.products.cutting.prompts import Point

BOX_LEVELS = 0.2, 0.35, 0.5, 0.7
MOST_BOXES, POINTS = 7, 12
SAME_BOX = 4
"""In cells. Boxes whose corners are all this near are one."""
POINT_SPACING = 60
"""In cells. Points further apart than this no longer repel each other."""


def likely_boxes(belief: Array) -> list[Box]:
    """Around all that is believed in, and around each main island of it, at several levels."""
    boxes: list[Box] = []
    for level in BOX_LEVELS:
        believed = large_parts(belief > level * belief.max(), 0.08)
        islands, count = ndimage.label(believed)
        separate = [islands == n + 1 for n in range(count)] if level in BOX_LEVELS[1:3] else []
        for region in [believed, *separate[:3]] if count else []:
            box = Box.around(region)
            if all(np.abs(np.subtract(box.corners, old.corners)).max() > SAME_BOX for old in boxes):
                boxes.append(box)
    return boxes[:MOST_BOXES]


def likely_points(belief: Array) -> list[Point]:
    """Farthest-point sampling, weighted by belief."""
    weight = np.clip(blur(belief, 2) - 0.15, 0, 0.35)
    rows, columns = np.indices(belief.shape)
    distance, points = np.full(belief.shape, float(POINT_SPACING)), []
    for _ in range(POINTS):
        y, x = np.unravel_index((distance * weight + 1e-3 * belief).argmax(), belief.shape)
        points.append((int(x), int(y)))
        distance = np.minimum(distance, np.hypot(rows - y, columns - x))
    return points
