"""The miniature's world: patterned boxes and cans, on tables that decide pose and light.

An object always faces along the table's planks, the planks' convergence gives the camera's height,
and the table is brighter towards the lamp. Each side has its own pattern, so no view shows all.
"""

import colorsys
import random
from dataclasses import dataclass

import numpy as np

from carecom_core.imaging.pixels import Array, to_depth, to_linear
from carecom_core.lab.studio.shapes import Block, Lathe, Paint, Solid, column, direction
from carecom_core.lab.studio.tracer import Camera, Lamp, Stage, shoot
from carecom_core.products.product import View

PHOTO_SIZE = 88
PATTERNS = (
    lambda u, v: np.abs(v) < 0.35,
    lambda u, v: np.abs(u) < 0.35,
    lambda u, v: u * u + v * v < 0.36,
    lambda u, v: v > 0,
    lambda u, v: u + v > 0,
    lambda u, v: u * v > 0,
)


@dataclass(frozen=True)
class Photo:
    view: View
    surface: Array
    """As `Shot.surface`."""
    pose: tuple[float, float]
    """The camera's azimuth and elevation, in degrees."""


def photograph(subject: str, take: int) -> Photo:
    """The object that `subject` names, in the setting that `take` picks. Both are only seeds."""
    solid, rng = invent_object(random.Random(subject)), random.Random(f"{subject}/{take}")
    camera, stage = invent_setting(rng, solid)
    shot = shoot(stage, camera, (PHOTO_SIZE, PHOTO_SIZE))
    view = View.of(to_depth(shot.picture, np.uint8), shot.cover)
    return Photo(view, to_depth(shot.surface, np.uint8), (camera.azimuth, camera.elevation))


def bare_table(subject: str, take: int, size: int = PHOTO_SIZE) -> Array:
    """The same photograph without its object."""
    camera, stage = invent_setting(random.Random(f"{subject}/{take}"))
    return shoot(stage, camera, (size, size)).picture


def invent_object(rng: random.Random) -> Solid:
    paint, height = _invent_paint(rng), rng.uniform(0.4, 0.56)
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


def _invent_paint(rng: random.Random) -> Paint:
    ink = _colour(rng, (0, 0.3), rng.choice([(0.1, 0.25), (0.9, 1)]))
    left, front, right, top = (_colour(rng, (0.6, 1), (0.6, 1)) for _ in range(4))
    sides = [(colour, rng.choice(PATTERNS)) for colour in (left, front, right)]

    def paint(points: Array, normals: Array) -> Array:
        x, y, z = points
        side = np.where(np.abs(normals[2]) > np.abs(normals[0]), 1, 1 + np.sign(normals[0]))
        albedo = np.zeros_like(points) + top
        for index, (colour, pattern) in enumerate(sides):
            painted = np.where(pattern(x if index == 1 else z, y), ink, colour)
            albedo = np.where((side == index) & (normals[1] < 0.5), painted, albedo)
        return albedo

    return paint


def _colour(
    rng: random.Random, saturation: tuple[float, float], value: tuple[float, float]
) -> Array:
    encoded = colorsys.hsv_to_rgb(rng.random(), rng.uniform(*saturation), rng.uniform(*value))
    return to_linear(column(*encoded))
