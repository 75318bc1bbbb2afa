"""Single things on transparency under studio light, from a known height."""

import math
import random
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mitsuba as mi
import numpy as np

from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.pixels import Array, blur, to_depth, to_encoded
from carecom_core.lab.rooms import furniture, props
from carecom_core.lab.rooms.lamps import sky_directions, under
from carecom_core.lab.rooms.layouts import Shot
from carecom_core.lab.rooms.materials import Assets
from carecom_core.lab.rooms.meshes import block, motion, rod
from carecom_core.lab.rooms.rendering import described, start_mitsuba, traced
from carecom_core.lab.rooms.stagehand import Stagehand

SIZE, SAMPLES = (144, 144), 14
THINGS: tuple[Callable[[Stagehand], object], ...] = (
    *[props.scan] * 9,
    *(props.cup, props.cup, props.bottle, props.bottle, props.vase, props.jar, props.jar),
    *(props.plant, props.books, props.laptop, props.lamp, props.fruit),
    *(furniture.chair, furniture.sofa, furniture.armchair, furniture.side_table, furniture.pouffe),
)
VIEWS_A_THING = 5
PACKS_EVERY = 4
SOFTBOX = np.array([0, 0.6, 0.8])
"""Above the camera."""


def random_packshots(assets: Assets, seed: int) -> list[tuple[Array, float]]:
    """Views of one random thing, each with the degrees that the camera looks down."""
    start_mitsuba()
    rng = random.Random(f"packshots {seed}")
    hand, thing = Stagehand(assets, rng), rng.choice(THINGS)
    if seed % PACKS_EVERY == 0:
        thing = _pack
    tipped = thing is props.scan and rng.random() < 0.3
    with hand.at(roll=90 * tipped):
        thing(hand)
    scene, views = loaded(hand), []
    for _ in range(VIEWS_A_THING):
        angle = rng.choice([rng.uniform(0, 30), rng.uniform(0, 89.9), rng.uniform(0, 89.9)])
        yaw = rng.choice([0, rng.uniform(-50, 50), rng.uniform(-180, 180)])
        rgba = packshot(scene, framing(scene, angle, yaw, rng.uniform(10, 30)), SIZE, SAMPLES)
        views.append((rgba[Box.around(rgba[..., 3] > 0).slices], angle))
    return views


def _pack(hand: Stagehand) -> None:
    """A printed carton or tin of any proportions, as most products come."""
    width, height, depth = (hand.between(0.2, 1) for _ in range(3))
    mesh = block(width, height, depth, 0.01) if hand.chance(0.6) else rod(width / 2, height)
    hand.add(mesh, hand.palette.print(width, height))


def loaded(hand: Stagehand) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        anywhere = Shot(np.zeros(3), 1, 0, 0, 30)
        return mi.load_dict(described(hand, anywhere, Path(scratch)), parallel=False)


def framing(scene: Any, pitch: float, yaw: float, fov: float) -> Shot:
    """A shot that holds all of the scene."""
    low, high = np.array(scene.bbox().min), np.array(scene.bbox().max)
    return Shot((low + high) / 2, math.dist(low, high), pitch, yaw, fov)


def packshot(scene: Any, shot: Shot, size: Size, samples: int) -> Array:
    """RGBA, uint8. The light is even, and somewhat stronger from above the camera."""
    directions, _ = sky_directions(16, 32)
    facing = (directions @ (motion(turn=shot.yaw)[:3, :3] @ SOFTBOX)).clip(0)
    studio = under(scene, np.dstack([0.6 + 0.8 * facing] * 3))
    tracer = {"type": "path", "max_depth": 2, "hide_emitters": True}
    traced_rgba = traced(studio, shot, size, tracer, samples, channels="rgba")
    alpha = traced_rgba[..., 3:]
    colour = blur(traced_rgba[..., :3], 0.4) / np.maximum(blur(alpha, 0.4), 1e-6)
    return to_depth(np.dstack([to_encoded(colour), alpha]), np.uint8)
