"""The miniature's world: patterned boxes and cans, on tables that decide pose and light.

An object always faces along the table's planks, the planks' convergence gives the camera's height,
and the table is brighter towards the lamp. Each side has its own pattern, so no view shows all.
As with a real package, a side can be recognised: fronts never have the patterns of the other sides.
"""

import colorsys
import random
from dataclasses import dataclass, replace

import numpy as np

from carecom_core.imaging.pixels import Array, to_depth, to_linear
from carecom_core.lab.studio.shapes import Block, Lathe, Paint, Solid, column, direction
from carecom_core.lab.studio.tracer import Camera, Lamp, Stage, shoot
from carecom_core.products.product import View

PHOTO_SIZE = 88
LEFT, FRONT, RIGHT, LID = range(4)
PATTERNS = (
    (  # The left side's: a band, the upper half, two edges.
        lambda u, v: np.abs(v) < 0.35,
        lambda u, v: v > 0,
        lambda u, v: np.abs(v) > 0.5,
    ),
    (  # The front's: a disc, a chequer, a cross.
        lambda u, v: u * u + v * v < 0.36,
        lambda u, v: u * v > 0,
        lambda u, v: np.minimum(np.abs(u), np.abs(v)) < 0.3,
    ),
    (  # The right side's: an upright band, and the two diagonals.
        lambda u, v: np.abs(u) < 0.35,
        lambda u, v: u + v > 0,
        lambda u, v: u - v > 0,
    ),
)
"""Where a side is inked, from coordinates across and up it, each in [-1, 1]."""


@dataclass(frozen=True)
class Livery:
    """How an object is painted. Colours are linear."""

    ink: Array
    grounds: list[Array]
    """The colour of each side, and of the lid."""
    patterns: list[int]
    """For each side, which of its `PATTERNS`."""

    @classmethod
    def invent(cls, rng: random.Random) -> "Livery":
        ink = _colour(rng, (0, 0.3), rng.choice([(0.1, 0.25), (0.9, 1)]))
        grounds = [_colour(rng, (0.6, 1), (0.6, 1)) for _ in (LEFT, FRONT, RIGHT, LID)]
        return cls(ink, grounds, [rng.randrange(len(choices)) for choices in PATTERNS])

    def __call__(self, points: Array, normals: Array) -> Array:
        x, y, z = points
        sides = side_of(normals[0], normals[2], normals[1] > 0.5)
        albedo = np.zeros_like(points) + self.grounds[LID]
        for side, pattern in enumerate(self.patterns):
            inked = PATTERNS[side][pattern](x if side == FRONT else z, y)
            albedo = np.where(sides == side, np.where(inked, self.ink, self.grounds[side]), albedo)
        return albedo


@dataclass(frozen=True)
class Photo:
    view: View
    surface: Array
    """As `Shot.surface`."""
    pose: tuple[float, float]
    """The camera's azimuth and elevation, in degrees."""
    livery: Livery
    is_round: bool


def photograph(subject: str, take: int, azimuth: float | None = None) -> Photo:
    """The object that `subject` names, in the setting that `take` picks. Both are only seeds.

    An `azimuth` moves the camera round, and changes nothing else.
    """
    rng = random.Random(subject)
    livery = Livery.invent(rng)
    solid = _invent_solid(rng, livery)
    camera, stage = invent_setting(random.Random(f"{subject}/{take}"), solid)
    camera = camera if azimuth is None else replace(camera, azimuth=azimuth)
    shot = shoot(stage, camera, (PHOTO_SIZE, PHOTO_SIZE))
    view = View.of(to_depth(shot.picture, np.uint8), shot.cover)
    pose = camera.azimuth, camera.elevation
    return Photo(view, to_depth(shot.surface, np.uint8), pose, livery, isinstance(solid, Lathe))


def side_of(x: Array, z: Array, on_lid: Array) -> Array:
    """LEFT, FRONT, RIGHT or LID, for directions from an object's axis."""
    return np.select([on_lid, np.abs(z) > np.abs(x), x < 0], [LID, FRONT, LEFT], RIGHT)


def bare_table(subject: str, take: int, size: int = PHOTO_SIZE) -> Array:
    """The same photograph without its object."""
    camera, stage = invent_setting(random.Random(f"{subject}/{take}"))
    return shoot(stage, camera, (size, size)).picture


def _invent_solid(rng: random.Random, paint: Paint) -> Solid:
    height = rng.uniform(0.4, 0.56)
    if rng.random() < 0.7:
        return Block((rng.uniform(0.33, 0.45), height, rng.uniform(0.33, 0.45)), paint)
    radius = rng.uniform(0.42, 0.54)
    return Lathe(((radius, 0), (radius, 2 * height)), paint)


def invent_setting(rng: random.Random, solid: Solid | None = None) -> tuple[Camera, Stage]:
    target = (rng.uniform(-0.1, 0.1), 0.45, rng.uniform(-0.1, 0.1))
    camera = Camera(rng.uniform(-75, 75), rng.uniform(20, 50), 4.5, rng.uniform(2.4, 2.7), target)
    lamp = Lamp(camera.azimuth + rng.uniform(-70, 70), 50, strength=0.55, ambient=0.55)
    colour, width = _colour(rng, (0.05, 0.4), (0.6, 0.85)), rng.uniform(0.55, 0.8)
    phase, towards = rng.uniform(0, 7), direction(lamp.azimuth, 0)

    def table(points: Array) -> Array:
        planks = 0.75 + 0.25 * np.tanh(3 * np.sin(2 * np.pi * points[0] / width + phase))
        return colour * planks * (0.85 + 0.3 * np.tanh((points * towards).sum(axis=0) / 2))

    return camera, Stage(table, lamp, [(solid, 0, 0)] if solid else [])


def _colour(
    rng: random.Random, saturation: tuple[float, float], value: tuple[float, float]
) -> Array:
    encoded = colorsys.hsv_to_rgb(rng.random(), rng.uniform(*saturation), rng.uniform(*value))
    return to_linear(column(*encoded))
