"""Solids that stand on y = 0. Vectors lie along the first axis: (3, N)."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from carecom_core.imaging.pixels import Array

Paint = Callable[[Array, Array], Array]
"""Linear albedo from points, scaled to [-1, 1] over the solid's extent, and their normals."""


class Solid(Protocol):
    @property
    def half_size(self) -> tuple[float, float, float]: ...

    @property
    def paint(self) -> Paint: ...

    def hit(self, origins: Array, directions: Array) -> tuple[Array, Array]:
        """The distance to the surface, infinite for a miss, and the normal there."""


@dataclass(frozen=True)
class Block:
    half_size: tuple[float, float, float]
    paint: Paint

    def hit(self, origins: Array, directions: Array) -> tuple[Array, Array]:
        half = column(*self.half_size)
        centred = origins - column(0, self.half_size[1], 0)
        inverse = 1 / np.where(directions == 0, 1e-9, directions)
        near = -centred * inverse - half * np.abs(inverse)
        entry, leaving = near.max(axis=0), (near + 2 * half * np.abs(inverse)).min(axis=0)
        distance = np.where((entry < leaving) & (entry > 0), entry, np.inf)
        return distance, -np.sign(directions) * (near == entry)


@dataclass(frozen=True)
class Lathe:
    """A solid of revolution: a stack of cone frustums under a flat lid."""

    profile: tuple[tuple[float, float], ...]
    """(radius, height), from the bottom up."""
    paint: Paint

    @property
    def half_size(self) -> tuple[float, float, float]:
        radius = max(radius for radius, _ in self.profile)
        return radius, self.profile[-1][1] / 2, radius

    def hit(self, origins: Array, directions: Array) -> tuple[Array, Array]:
        (ox, oy, oz), (dx, dy, dz) = origins, directions
        lid_radius, lid = self.profile[-1]
        with np.errstate(divide="ignore", invalid="ignore"):
            along = (lid - oy) / dy
            on_lid = (np.hypot(ox + along * dx, oz + along * dz) < lid_radius) & (along > 0)
            best, lean = np.where(on_lid, along, np.inf), np.full_like(along, 1e4)
            for (r1, y1), (r2, y2) in pairwise(self.profile):
                slope = (r2 - r1) / (y2 - y1)
                radius, growth = r1 + slope * (oy - y1), slope * dy
                a, b = dx * dx + dz * dz - growth * growth, ox * dx + oz * dz - radius * growth
                along = (-b - np.sqrt(b * b - a * (ox * ox + oz * oz - radius * radius))) / a
                height = oy + along * dy
                nearer = (height >= y1) & (height <= y2) & (along > 0) & (along < best)
                best, lean = np.where(nearer, along, best), np.where(nearer, -slope, lean)
        x, _, z = origins + np.where(np.isfinite(best), best, 0) * directions
        return best, unit(np.stack([x, lean * (np.hypot(x, z) + 1e-6), z]))


def column(*values: float) -> Array:
    return np.array(values, np.float32)[:, None]


def unit(vectors: Array) -> Array:
    return vectors / np.sqrt((vectors * vectors).sum(axis=0) + 1e-12)


def direction(azimuth: float, elevation: float) -> Array:
    """In degrees; azimuth 0 is +z, the side that a solid's front faces."""
    turn, rise = np.radians([azimuth, elevation])
    return column(np.sin(turn) * np.cos(rise), np.sin(rise), np.cos(turn) * np.cos(rise))
