"""Sets under a known key light, to learn light from. Each set is shown under several."""

import math
import random
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import mitsuba as mi
import numpy as np

from carecom_core.imaging.pixels import Array, blur, luminance, ramp, resize
from carecom_core.lab.rooms import layouts
from carecom_core.lab.rooms.darkroom import defocused, denoised, developed
from carecom_core.lab.rooms.layouts import Layout, Shot
from carecom_core.lab.rooms.materials import Assets
from carecom_core.lab.rooms.meshes import motion
from carecom_core.lab.rooms.rendering import (
    BOUNCES,
    LIGHT_SAMPLES,
    LIGHT_SIZE,
    PREVIEW_SIZE,
    SIZE,
    Geometry,
    environment_of,
    geometry_of,
    staged,
    start_mitsuba,
    traced,
)
from carecom_core.lab.rooms.stagehand import Stagehand
from ftopnet_core.light import SUNLIKE, WIDEST_RADIUS, Colour, Light
from ftopnet_core.reading.lighting import Label
from ftopnet_core.reading.surfaces import Surface

LAYOUTS: dict[Layout, int] = {
    layouts.still_life: 26,
    layouts.room: 24,
    layouts.flat_lay: 20,
    layouts.table_top: 16,
    layouts.outdoors: 8,
    layouts.podium: 6,
}
KEYS_A_SET = 3
SKY_SIZE = 256, 128
BRIGHTEST_SKY = 2.0
"""An environment is capped at this many times its mean, so that it has no key of its own."""
LEAST_RADIUS = 1.2
"""Degrees: the smallest disc that a sky of `SKY_SIZE` can show."""
LEAST_REACH, TRIES = 0.25, 12
"""A key is drawn again if less than this share of it gets past the walls."""
PATH = {"type": "path", "max_depth": BOUNCES}
DIRECT = {"type": "direct", "emitter_samples": 1, "bsdf_samples": 0, "hide_emitters": True}
MATT_TO_GLOSSY = 0.55, 0.15
WARMTH = np.array([1.0, 0.0, -1.2])
"""Roughly the line that colour temperature follows, in logarithms of red, green and blue."""


def lit_pictures(assets: Assets, seed: int) -> Iterator[tuple[Array, Label]]:
    """One random set under `KEYS_A_SET` lights. Light adds, so its ambient part is traced once."""
    start_mitsuba()
    rng = random.Random(f"lamps {seed}")
    (layout,) = rng.choices(list(LAYOUTS), list(LAYOUTS.values()))
    if layout is layouts.table_top and rng.random() < 0.5:
        layout = partial(_without_walls, layout)
    scene, shot = staged(assets, rng, layout)
    seen, gloss = geometry_of(scene, shot, SIZE), _gloss(scene, shot)
    environment = assets.pick(rng, "env", setting=(shot.setting,))["file"]
    sky = _overcast(environment_of(assets.folder / environment))
    ambient = _smooth(under(scene, sky), shot, seen)
    for _ in range(KEYS_A_SET):
        keyed, light = _keyed(scene, shot, rng, float(ambient.mean()))
        key = _sharp(keyed, shot) if light.softness < SUNLIKE else _smooth(keyed, shot, seen)
        linear = key * light.key_gain * light.colour + ambient * light.fill * light.ambient
        blurred = defocused(linear.astype(np.float32), seen.depth / shot.distance, shot.bokeh)
        yield developed(blurred, rng), Label(light, shot.pitch, gloss)


def sky_directions(height: int, width: int) -> tuple[Array, Array]:
    """The direction (H, W, 3) and the solid angle (H, 1) of each pixel of an environment."""
    polar = (np.arange(height)[:, None] + 0.5) / height * np.pi
    around = (np.arange(width) + 0.5) / width * 2 * np.pi
    parts = np.sin(polar) * np.sin(around), np.cos(polar), -np.sin(polar) * np.cos(around)
    return np.dstack(np.broadcast_arrays(*parts)), np.sin(polar) * 2 * np.pi**2 / (height * width)


def _without_walls(layout: Layout, hand: Stagehand) -> Shot:
    """So that light can come from behind, as from a window."""
    shot = layout(hand)
    hand.parts[:] = [part for part in hand.parts if part.offers != Surface.WALL]
    return shot


def _gloss(scene: Any, shot: Shot) -> float:
    """The mean over the table-tops that are seen, or else over the floor. Matt is 0."""
    seen = geometry_of(scene, shot, PREVIEW_SIZE)
    is_table = seen.surfaces == Surface.TABLE
    points = seen.position[is_table if is_table.mean() > 0.04 else seen.surfaces == Surface.FLOOR]
    roughnesses = []
    for towards in points[:: len(points) // 20 + 1] - shot.eye:
        ray = mi.Ray3f(shot.eye.tolist(), (towards / np.linalg.norm(towards)).tolist())
        if (hit := scene.ray_intersect(ray)).is_valid():
            parameters = mi.traverse(hit.shape.bsdf())
            roughnesses += [next((x for name, x in parameters if "roughness" in name), 1.0)]
    return float(ramp(np.array(roughnesses or [1.0]), *MATT_TO_GLOSSY).mean())


def _overcast(environment: Array) -> Array:
    """Without its peaks or its overall colour, and lighting level ground to 1."""
    sky = resize(environment, SKY_SIZE)
    sky = sky * np.minimum(1, BRIGHTEST_SKY / (luminance(sky) + 1e-6))[..., None]
    sky = sky + sky.mean()
    directions, solid_angles = sky_directions(*sky.shape[:2])
    weights = directions[..., 1].clip(0) * solid_angles / np.pi
    return sky / np.einsum("yxc,yx->c", sky, weights)


def _disc(light: Light, yaw: float) -> Array:
    """The key alone, lighting a surface that faces it to 1."""
    right, up, away = light.towards
    towards = motion(turn=yaw)[:3, :3] @ [right, up, -away]
    directions, solid_angles = sky_directions(*SKY_SIZE[::-1])
    radius = math.radians(max(LEAST_RADIUS, light.softness * WIDEST_RADIUS))
    inside = directions @ towards > math.cos(radius)
    return np.dstack([np.pi * inside / (inside * solid_angles).sum() + 1e-6] * 3)


def under(scene: Any, sky: Array) -> Any:
    """The same shapes, in another environment."""
    shapes = {f"shape{number}": shape for number, shape in enumerate(scene.shapes())}
    bitmap = mi.Bitmap(np.ascontiguousarray(sky, np.float32))
    environment = {"type": "envmap", "bitmap": bitmap}
    return mi.load_dict({"type": "scene", "environment": environment} | shapes, parallel=False)


def _keyed(scene: Any, shot: Shot, rng: random.Random, ambient_level: float) -> tuple[Any, Light]:
    """A random light, and the scene under its key alone."""
    for _ in range(TRIES):
        light = _random_light(rng)
        keyed = under(scene, _disc(light, shot.yaw))
        if traced(keyed, shot, PREVIEW_SIZE, DIRECT, 1).mean() > LEAST_REACH * ambient_level:
            return keyed, light
    return keyed, replace(light, strength=0.0)


def _random_light(rng: random.Random) -> Light:
    """The sun or a spot, a window or a softbox, or hardly any key at all."""
    kind = rng.choices(["sun", "window", "dull"], [30, 60, 10])[0]
    sideways = rng.choice([-1, 1]) * rng.gauss(90, 30)
    direction = rng.choice([sideways, rng.uniform(-180, 180)])
    cast = rng.gauss(0.03, 0.12) * WARMTH + [rng.gauss(0, 0.03) for _ in range(3)]
    contrast = rng.gauss(0.12 if kind == "sun" else 0, 0.1) * WARMTH
    if kind == "sun":
        height, softness = rng.triangular(15, 90, 40), rng.uniform(0, SUNLIKE)
        strength = rng.uniform(0.45, 0.92)
    else:
        height, softness = rng.triangular(12, 80, 30), rng.triangular(SUNLIKE, 1, 0.3)
        strength = rng.uniform(0.4, 0.9) if kind == "window" else rng.uniform(0, 0.2)
    colours = _tint(cast + contrast / 2), _tint(cast - contrast)
    return Light((direction + 180) % 360 - 180, height, softness, strength, *colours)


def _tint(logarithms: Array) -> Colour:
    red, green, blue = (np.exp(logarithms) / luminance(np.exp(logarithms))).tolist()
    return red, green, blue


def _smooth(scene: Any, shot: Shot, seen: Geometry) -> Array:
    light = traced(scene, shot, LIGHT_SIZE, PATH, LIGHT_SAMPLES)
    return denoised(light, seen.albedo, seen.normal, seen.depth)


def _sharp(scene: Any, shot: Shot) -> Array:
    """At full size, so that hard shadows keep their edges."""
    return blur(traced(scene, shot, SIZE, DIRECT, 2), 0.5)
