"""What a product's shadow can fall on: its own surface, and a wall that meets it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.pixels import BILINEAR, Array, ramp, size_of
from carecom_core.renderers.exact.pose import Pose
from carecom_core.scene.scene import Scene
from carecom_core.scene.walls import wall_row
from ftopnet_core.reading.surfaces import Surface

LEVEL = [Surface.TABLE, Surface.FLOOR, Surface.SEAT]
LEAST_UNDERFOOT = 0.3
"""Below this belief in any surface under the product, the reading is not trusted there."""
EDGE = 0.45, 0.75
"""Of the belief under the product: where the surface begins, and where it is certain."""
APART = 0.75
"""The share of that belief from which one kind of level surface is told from the others."""


@dataclass(frozen=True, eq=False)
class Support:
    """Maps of the whole plate, small."""

    own: Array
    wall: Array | None = None
    wall_row: float = 0.0
    """Where the wall meets it, as a share of the plate's height."""

    @classmethod
    def of(cls, scene: Scene, box: Box, pose: Pose) -> Support:
        endless = cls(np.ones((1, 1), np.float32))
        if (maps := scene.surfaces) is None:
            return endless
        under = _base_of(box, pose, scene.plate.size).within(scene.plate.frame, size_of(maps[0]))
        beliefs = maps[:, under.y1 : under.y2, under.x1 : under.x2].mean(axis=(1, 2))
        kinds = [Surface.WALL] if pose.stance == "hanging" else LEVEL
        if beliefs[kinds].sum() < LEAST_UNDERFOOT:
            return endless
        likeliest = max(kinds, key=lambda kind: beliefs[kind])
        if beliefs[likeliest] > APART * beliefs[kinds].sum():
            kinds = [likeliest]
        own = _joined(ramp(maps[kinds].sum(axis=0) / beliefs[kinds].sum(), *EDGE), under)
        row = wall_row(scene, own, under) if pose.stands else None
        if row is None:
            return cls(own)
        above = np.arange(len(own))[:, None] < row * len(own) + 1
        # Where the two meet, each is in doubt, and their sum is not.
        either = ramp(maps[[*kinds, Surface.WALL]].sum(axis=0), 0.2, 0.55)
        # Beyond the surface's ends, nothing says how far away the wall is.
        backed = (own * ~above).max(axis=0) > 0.5
        between = np.maximum.accumulate(backed) & np.maximum.accumulate(backed[::-1])[::-1]
        fade = ramp(ndimage.uniform_filter1d(between.astype(np.float32), under.width + 1), 0.5, 1)
        return cls(own * ~above, either * above * fade, row)


def sampled(plane: Array, region: Box, size: Size, to: Size | None = None) -> Array:
    """`region` of a picture of `size`, from a map of the whole of it at another size."""
    scales = np.divide(size_of(plane), size).tolist() * 2
    x1, y1, x2, y2 = (corner * scale for corner, scale in zip(region.corners, scales, strict=True))
    window = x1, y1, min(x2, plane.shape[1]), min(y2, plane.shape[0])
    image = Image.fromarray(plane.astype(np.float32, copy=False))
    return np.asarray(image.resize(to or region.size, BILINEAR, window))


def _base_of(box: Box, pose: Pose, size: Size) -> Box:
    if not pose.stands:
        return box
    depth = max(1, min(box.size) // 10)
    return Box(box.x1, box.y2 - depth, box.x2, box.y2).grown(0, size)


def _joined(surface: Array, under: Box) -> Array:
    """Only what can be reached from under the product. That much is surface, whatever was read."""
    parts, _ = ndimage.label(surface > 0.02)
    reached = np.isin(parts, parts[under.slices]) & (parts > 0)
    return np.asarray(surface * reached, np.float32)
