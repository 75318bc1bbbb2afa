"""How much of a broad light a solid hides, by a shadow map (Williams, 1978) for each sample of it."""

import math

import numpy as np

from carecom_core.imaging.pixels import Array
from carecom_core.renderers.exact.solid import Solid

GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
CELL = 1.25
"""Of a map, in the solid's spacing. Any smaller, and light leaks between its points."""


def cone(axis: Array, radius: float, count: int) -> Array:
    """(count, 3) unit vectors within `radius` degrees of `axis`, on a Fibonacci spiral.

    They thin out as a diffuse surface that faces `axis` would weigh them.
    """
    sines = math.sin(math.radians(radius)) * np.sqrt((np.arange(count) + 0.5) / count)
    turns = GOLDEN_ANGLE * np.arange(count)
    own = np.column_stack([sines * np.cos(turns), sines * np.sin(turns), np.sqrt(1 - sines**2)])
    first, second = _across(axis[None])[:, 0]
    return np.asarray(own @ np.stack([first, second, axis]), np.float32)


def hidden(solid: Solid, receivers: Array, directions: Array) -> Array:
    """(directions, receivers): the opacity of the solid along each ray.

    A map holds no depths, so the solid must be on the lit side of every receiver.
    """
    count, centre = len(directions), solid.points.mean(axis=0)
    points = solid.points - centre
    cell = CELL * solid.spacing
    side = 2 * math.ceil(math.sqrt((points * points).sum(axis=1).max()) / cell) + 6
    # Each map's grid is shifted a little, so that together they do not show its steps.
    shifts = side / 2 + (np.arange(count)[:, None] * [[[0.618]], [[0.755]]]) % 1
    axes = np.concatenate([_across(directions) / cell, shifts], axis=2, dtype=np.float32)

    def cells_of(positions: Array) -> Array:
        homogeneous = np.vstack([positions.T, np.ones(len(positions), np.float32)])
        rows, columns = (axes @ homogeneous).clip(0, side - 1).astype(np.int32)
        rows += side * np.arange(count, dtype=np.int32)[:, None]
        return np.asarray(rows * side + columns)

    maps = np.zeros(count * side * side, np.float32)
    maps[cells_of(points)] = solid.opacities
    return maps.take(cells_of(receivers - centre))


def _across(directions: Array) -> Array:
    """(2, N, 3): two unit vectors square to each direction and to each other."""
    helpers = np.where(np.abs(directions[:, 1:2]) < 0.9, [0, 1, 0], [1, 0, 0])
    first = np.cross(directions, helpers)
    first /= np.linalg.norm(first, axis=1, keepdims=True)
    return np.stack([first, np.cross(directions, first)])
