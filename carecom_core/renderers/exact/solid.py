"""A rough solid for a silhouette, as points on its skin. The camera sees it as that silhouette."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import Array, resize
from carecom_core.renderers.exact.feet import Feet
from carecom_core.renderers.exact.pose import Pose

FAINTEST = 0.08
"""The opacity from which a part has a shape, as glass does."""
DEEPEST = 0.42
"""Half a standing product's depth, at most, over its height. Wide things are seldom round."""
GLASS_SHADOW = 0.6
"""Opacity is raised to this power, since glass also bends light away."""
TOUCHING = 0.02
"""Of the size: the height above the ground at which an outline stops touching it."""
NEIGHBOURS = ndimage.generate_binary_structure(2, 1)


@dataclass(frozen=True)
class Solid:
    points: Array
    """(N, 3), the most opaque last."""
    opacities: Array
    spacing: float
    """Between neighbouring points."""
    touch: Array
    """(1, W): 1 for the columns that meet the surface."""

    @classmethod
    def of(cls, alpha: Array, box: Box, pose: Pose, detail: int) -> Solid | None:
        """`detail` is the number of points along its longer side."""
        stretch = 1 / math.cos(math.radians(pose.angle)) if pose.stands else 1
        step = max(box.width, box.height * stretch) / detail
        size = max(1, round(box.width / step)), max(1, round(box.height * stretch / step))
        cover = resize(alpha, size)
        opacity = ndimage.maximum_filter(cover, 3)
        silhouette = cover > np.maximum(FAINTEST, 0.4 * opacity)
        if not silhouette.any():
            return None
        x = box.x1 + (np.arange(size[0]) + 0.5) * box.width / size[0]
        y = box.y1 + (np.arange(size[1])[:, None] + 0.5) * box.height / size[1]
        build = _standing if pose.stands else _resting
        middles, halves, axis, touch = build(silhouette, x, y, step, pose)
        sizes = step * pose.camera.pixel_size(middles)

        rows, columns, offsets = _skin(halves, silhouette)
        order = np.argsort(opacity[rows, columns], kind="stable")
        at = rows[order], columns[order]
        points = middles[at] + (offsets[order] * sizes[at])[:, None] * axis
        spacing = float(np.median(sizes[silhouette]))
        return cls(points.astype(np.float32), opacity[at] ** GLASS_SHADOW, spacing, touch)


Shape = tuple[Array, Array, Array, Array]
"""Each pixel's middle in the world, its half thickness in steps, that thickness's axis, and touch."""


def _rounded(inset: Array, radius: Array | float) -> Array:
    """Half the thickness, at `inset` from the edge, of a slab whose rim has this radius."""
    inset = np.minimum(inset, radius)
    return np.asarray(np.sqrt(inset * (2 * radius - inset)))


def _inset(silhouette: Array, row_length: float = 1.0) -> Array:
    """Each pixel's distance from the outline, when a row counts as `row_length` columns."""
    padded = ndimage.distance_transform_edt(np.pad(silhouette, 1), (row_length, 1))
    return np.asarray(padded[1:-1, 1:-1] - 0.5, np.float32).clip(0)


def _standing(silhouette: Array, x: Array, y: Array, step: float, pose: Pose) -> Shape:
    """A stack of level discs, which is exact for anything turned on a lathe."""
    height = len(silhouette)
    foreshortening = math.tan(math.radians(pose.angle))
    radii = np.minimum(_inset(silhouette, 1 / foreshortening), DEEPEST * height)
    runs, count = ndimage.label(silhouette, [[0, 0, 0], [1, 1, 1], [0, 0, 0]])
    widest = np.zeros(count + 1, np.float32)
    np.maximum.at(widest, runs, radii)
    # The discs shrink towards a flat top, which is likelier to be blunt.
    blunt = ndimage.maximum_filter1d(widest[runs], 1 + round(foreshortening * widest.max()), axis=0)
    blunt[height // 2 :] = 0
    across = _inset(silhouette, silhouette.size)
    np.maximum.at(widest, runs, np.minimum(across, blunt))
    halves = _rounded(across, widest[runs])

    feet, rows = Feet.of(silhouette), np.arange(height)[:, None] + 0.5
    ground = np.maximum(feet.ground_rows(radii, foreshortening), rows)
    # What would be under the ground comes forward onto it, and is no deeper than its outline allows.
    room = (feet.bottom - ground).clip(0) / foreshortening
    halves = np.where(ground > rows, halves, np.minimum(halves, room))
    row_height = float(y[-1, 0] - y[0, 0]) / (height - 1) if height > 1 else step
    below = pose.camera.on_plane(x, y[0] + (ground - 0.5) * row_height)
    rays = pose.camera.rays(x, y)
    middles = rays * (below[..., 2:] / rays[..., 2:])
    lowest = (feet.bottom - 1).clip(0), np.arange(len(x))
    lift = (ground - rows)[lowest] / (TOUCHING * max(silhouette.shape) + 0.5)
    touch = ((feet.bottom > 0) * np.exp(-(lift**2)))[None]
    return middles, halves, np.array([0, 0, 1]), touch


def _resting(silhouette: Array, x: Array, y: Array, step: float, pose: Pose) -> Shape:
    """An inflated outline against the surface. Thin parts, such as cords, lie close to it."""
    inset = _inset(silhouette)
    reach = 2 * (min(silhouette.shape) // 6) + 1
    radii = np.minimum(ndimage.maximum_filter(inset, reach), pose.thickness * min(inset.shape) / 2)
    # What is taller than it is wide has straight sides, between a round top and bottom.
    straight = max(0, pose.thickness - 1) * min(inset.shape) / 2
    lifts = radii + straight + pose.gap * min(inset.shape)
    on_surface = pose.camera.on_plane(x, y, pose.normal)
    nearer = (lifts * step * pose.camera.pixel_size(on_surface)).clip(0, 0.5)
    middles = on_surface * (1 - nearer)[..., None]
    return middles, _rounded(inset, radii) + straight, pose.normal, np.ones((1, len(x)))


def _skin(halves: Array, silhouette: Array) -> tuple[Array, Array, Array]:
    """The row, column and signed offset of each voxel that has an empty neighbour."""
    outer = np.where(silhouette, halves, -1)
    inner = ndimage.minimum_filter(outer, footprint=NEIGHBOURS, mode="constant", cval=-1)
    rows, columns = np.nonzero(silhouette)
    counts = (outer - inner + 0.5)[rows, columns].clip(0).astype(int) + 1
    inwards = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    rows, columns = rows.repeat(counts), columns.repeat(counts)
    offsets = outer[rows, columns] - inwards
    return np.tile(rows, 2), np.tile(columns, 2), np.concatenate([offsets, -offsets])
