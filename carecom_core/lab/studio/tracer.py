"""Solids on a table, under one soft lamp."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from carecom_core.imaging.box import Size
from carecom_core.imaging.pixels import Array, to_encoded
from carecom_core.lab.studio.shapes import Solid, column, direction, unit

OVERSAMPLING = 2
GOLDEN_ANGLE = 2.399963


@dataclass(frozen=True)
class Camera:
    azimuth: float
    elevation: float
    distance: float
    span: float
    """The width seen at that distance."""
    target: tuple[float, float, float]

    def rays(self, size: Size) -> tuple[Array, Array]:
        width, height = size
        back, right = direction(self.azimuth, self.elevation), direction(self.azimuth + 90, 0)
        up = direction(self.azimuth, self.elevation + 90)
        y, x = np.mgrid[:height, :width].reshape(2, -1).astype(np.float32) + 0.5
        offsets = (right * (x - width / 2) + up * (height / 2 - y)) * (self.span / width)
        return column(*self.target) + back * self.distance, unit(offsets - back * self.distance)


@dataclass(frozen=True)
class Lamp:
    azimuth: float
    elevation: float
    strength: float = 0.7
    ambient: float = 0.4
    gloss: float = 0.0
    radius: float = 0.0
    """In degrees, sampled at `samples` points for soft shadows."""
    samples: int = 1

    def directions(self) -> list[Array]:
        turns = np.arange(self.samples) * GOLDEN_ANGLE
        radii = self.radius * np.sqrt(np.arange(self.samples) / self.samples)
        offsets = zip(radii * np.cos(turns), radii * np.sin(turns), strict=True)
        return [direction(self.azimuth + x, self.elevation + y) for x, y in offsets]


@dataclass(frozen=True)
class Stage:
    table: Callable[[Array], Array]
    """Linear albedo at points of the plane y = 0."""
    lamp: Lamp
    solids: Sequence[tuple[Solid, float, float]] = ()
    """Each with its x and z."""


@dataclass(frozen=True)
class Shot:
    picture: Array
    cover: Array
    """The share of each pixel that solids cover."""
    surface: Array
    """Which point of its solid each pixel shows, in [0, 1] along each axis."""


def shoot(stage: Stage, camera: Camera, size: Size, *, table: bool = True) -> Shot:
    """Without the table, the picture's colour is not multiplied by its cover."""
    width, height = size
    origin, rays = camera.rays((width * OVERSAMPLING, height * OVERSAMPLING))
    distance = np.minimum(origin[1] / np.maximum(-rays[1], 1e-6), 100)
    normals, surface = np.zeros_like(rays) + column(0, 1, 0), np.zeros_like(rays)
    albedo, covered = stage.table(origin + distance * rays), np.zeros(len(distance), bool)
    for solid, x, z in stage.solids:
        start = origin - column(x, 0, z)
        along, facing = _hit(solid, start, rays)
        seen = along < distance
        points = (start + along[seen] * rays[:, seen]) / column(*solid.half_size) - column(0, 1, 0)
        distance[seen], normals[:, seen], surface[:, seen] = along[seen], facing[:, seen], points
        albedo[:, seen] = solid.paint(points, facing[:, seen])
        covered |= seen
    shown = covered | table
    light = np.zeros_like(rays)
    points = (origin + distance * rays)[:, shown]
    diffuse, shine = _shade(stage, points, normals[:, shown], rays[:, shown])
    light[:, shown] = albedo[:, shown] * diffuse + shine * covered[shown]

    def pixels(values: Array) -> Array:
        cells = values.reshape(-1, height, OVERSAMPLING, width, OVERSAMPLING)
        return np.moveaxis(cells.mean(axis=2, dtype=np.float32).mean(axis=3), 0, -1)

    cover = pixels(covered)
    colour = pixels(light) / (1 if table else np.maximum(cover, 1e-6))
    return Shot(to_encoded(colour), cover[..., 0], pixels(surface) / 2 + 0.5)


def _hit(solid: Solid, origins: Array, rays: Array) -> tuple[Array, Array]:
    """`solid.hit`, computed only for rays that meet its bounding sphere."""
    origins, rays = np.broadcast_arrays(origins, rays)
    to_centre = column(0, solid.half_size[1], 0) - origins
    miss = (to_centre * to_centre).sum(axis=0) - (to_centre * rays).sum(axis=0) ** 2
    near = miss < sum(half * half for half in solid.half_size)
    distance, normals = np.full(len(near), np.inf, np.float32), np.zeros(rays.shape, np.float32)
    distance[near], normals[:, near] = solid.hit(origins[:, near], rays[:, near])
    return distance, normals


def _shade(stage: Stage, points: Array, normals: Array, rays: Array) -> tuple[Array, Array]:
    lamp, lifted = stage.lamp, points + 2e-3 * normals
    lit, sky = np.zeros(len(points[0]), np.float32), 0.85 + 0.15 * normals[1]
    for towards in lamp.directions():
        facing = np.maximum((normals * towards).sum(axis=0), 0)
        for solid, x, z in stage.solids:
            facing *= np.isinf(_hit(solid, lifted - column(x, 0, z), towards)[0])
        lit += facing / lamp.samples
    for solid, x, z in stage.solids:  # The table sees less sky close to a solid.
        gap = np.hypot(points[0] - x, points[2] - z) / min(solid.half_size[::2]) - 1
        sky = sky * (1 - 0.6 * np.exp(-4 * np.maximum(gap, 0)) * (points[1] < 1e-3))
    halfway = unit(direction(lamp.azimuth, 12) - rays)
    shine = lamp.gloss * np.maximum((normals * halfway).sum(axis=0), 0) ** 90
    return lamp.strength * lit + lamp.ambient * sky, shine
