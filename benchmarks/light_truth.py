"""Ground truth for `light.py`: scenes traced with and without a product, and its packshot."""

import math
import random
from dataclasses import astuple

import mitsuba as mi
import numpy as np
from scipy import ndimage

from carecom_core.imaging.pixels import luminance, to_depth, to_encoded
from carecom_core.lab.rooms import layouts
from carecom_core.lab.rooms.lamps import sky_directions, under
from carecom_core.lab.rooms.meshes import motion
from carecom_core.lab.rooms.packshots import framing, loaded, packshot
from carecom_core.lab.rooms.rendering import (
    environment_of,
    geometry_of,
    staged,
    start_mitsuba,
    traced,
)
from carecom_core.lab.rooms.stagehand import Scan, Stagehand
from ftopnet_core.light import WIDEST_RADIUS, Light
from ftopnet_core.reading.surfaces import Surface

SIZE, SAMPLES = (320, 240), 36
PATH = {"type": "path", "max_depth": 3}
LAYOUTS = layouts.still_life, layouts.table_top, layouts.still_life, layouts.flat_lay
HEIGHTS = 5, 25, 50, 85
"""Degrees: the views that a product is given, to choose among."""
WHITE_CARD = 1.1
"""The most that a white card on level ground is exposed to, so that a product does not burn out."""
KEY_LEVEL = 3
"""What is brighter than this many times an environment's mean counts as its key."""


def case(assets, seed):
    """Arrays for one scene. Its environment is used as it was photographed."""
    start_mitsuba()
    rng = random.Random(f"truth {seed}")
    row = assets.pick(rng, "product")
    environment = environment_of(assets.folder / assets.pick(rng, "env")["file"])
    while True:
        scene, shot = staged(assets, rng, LAYOUTS[seed % len(LAYOUTS)])
        sky = np.roll(environment, rng.randrange(environment.shape[1]), axis=1)
        seen, light = geometry_of(scene, shot, SIZE), key_of(sky, shot.yaw)
        spot = free_spot(seen, rng)
        if spot is None:
            continue
        size = shot.frame * seen.depth[spot] / shot.distance * rng.uniform(0.22, 0.36)
        product = standing(assets, row, seen.position[spot], size, rng)
        preview = packshot(product, shot, SIZE, 1)
        if is_whole(preview) and not is_walled_off(scene, seen.position[spot], light, shot):
            break
    shapes = {f"shape{n}": each for n, each in enumerate([*scene.shapes(), *product.shapes()])}
    both = under(mi.load_dict({"type": "scene"} | shapes, parallel=False), sky)
    plate, truth = (traced(each, shot, SIZE, PATH, SAMPLES) for each in (under(scene, sky), both))
    exposure = min(0.75 / np.percentile(luminance(plate), 92), WHITE_CARD / on_the_ground(sky))
    offset = seen.position - seen.position[spot]
    is_level = (np.abs(offset[..., 1]) < 0.004) & (seen.normal[..., 1] > 0.5)
    is_near_wall = (seen.surfaces == Surface.WALL) & (np.linalg.norm(offset, axis=2) < 4 * size)
    return {
        "plate": to_depth(to_encoded(plate * exposure), np.uint8),
        "truth": to_depth(to_encoded(truth * exposure), np.uint8),
        "cutout": packshot(product, shot, SIZE, SAMPLES),
        "surface": ndimage.binary_closing(is_level | is_near_wall) | is_level,
        "light": np.hstack(astuple(light)),
        "angle": math.degrees(math.asin(unit(shot.eye - seen.position[spot])[1])),
        "pitch": shot.pitch,
    } | views_of(product, shot.yaw)


def views_of(product, yaw):
    shots = {f"view{height}": framing(product, height, yaw, 20) for height in HEIGHTS}
    return {name: packshot(product, shot, (160, 160), 16) for name, shot in shots.items()}


def free_spot(seen, rng):
    """The row and column of a point on a table with some room around it, if there is one."""
    is_table = np.pad(seen.surfaces == Surface.TABLE, 1)
    free = ndimage.minimum_filter(ndimage.binary_closing(is_table), (15, 70))[1:-1, 1:-1]
    free[: SIZE[1] * 2 // 5] = False
    rows, columns = np.nonzero(free & is_table[1:-1, 1:-1])
    return rng.choice(list(zip(rows, columns, strict=True))) if len(rows) else None


def standing(assets, row, position, size, rng):
    """A scene of the product alone, scaled to `size` along its longest side."""
    scale = size / max(float(row[f"size_{axis}_m"]) for axis in "xyz")
    matrix = motion(*position, turn=rng.uniform(0, 360)) @ np.diag([scale] * 3 + [1])
    hand = Stagehand(assets, rng)
    hand.scans.append(Scan(row, matrix))
    return loaded(hand)


def is_whole(cutout):
    alpha = cutout[..., 3]
    return alpha.any() and not (alpha[[0, -1]].any() or alpha[:, [0, -1]].any())


def is_walled_off(scene, position, light, shot):
    """Whether something hides the key from the spot, so that it is not the light there."""
    right, up, away = light.towards
    towards = motion(turn=shot.yaw)[:3, :3] @ [right, up, -away]
    return scene.ray_test(mi.Ray3f((position + 0.01 * towards).tolist(), towards.tolist()))


def on_the_ground(sky):
    directions, solid_angles = sky_directions(*sky.shape[:2])
    return (luminance(sky) * directions[..., 1].clip(0) * solid_angles).sum() / np.pi


def key_of(sky, yaw):
    """The `Light` nearest to an environment: its brightest lobe as a disc, and the rest as fill."""
    directions, solid_angles = sky_directions(*sky.shape[:2])
    level, upwards = luminance(sky), directions[..., 1].clip(0) * solid_angles
    share = (1 - KEY_LEVEL * level.mean() / (level + 1e-6)).clip(0) * (upwards > 0)
    mean = main_lobe(directions, level * share * upwards)
    apart = np.degrees(np.arccos((directions @ mean).clip(-1, 1)))
    share *= apart < WIDEST_RADIUS
    weights = (level * share * upwards).ravel()
    order = np.argsort(apart.ravel())
    median = apart.ravel()[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]
    radius = math.sqrt(2) * float(median)  # Half of a disc lies within its radius over root 2.
    right, up, back = motion(turn=-yaw)[:3, :3] @ mean
    key, fill = (np.einsum("yxc,yx->c", sky, upwards * part) for part in (share, 1 - share))
    return Light(
        math.degrees(math.atan2(-right, back)),
        math.degrees(math.asin(up)),
        min(1, radius / WIDEST_RADIUS),
        float(luminance(key) / luminance(key + fill)),
        tuple(key / luminance(key)),
        tuple(fill / luminance(fill)),
    )


def main_lobe(directions, power):
    """By mean shift, from the densest part."""
    densest = ndimage.gaussian_filter(power, len(power) / 18, mode=("constant", "wrap")).argmax()
    mean = directions.reshape(-1, 3)[densest]
    for _ in range(5):
        near = directions @ mean > math.cos(math.radians(WIDEST_RADIUS))
        mean = unit(np.einsum("yxc,yx->c", directions, power * near))
    return mean


def unit(vector):
    return vector / np.linalg.norm(vector)
