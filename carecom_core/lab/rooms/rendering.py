"""From a seed to a picture and its exact labels, through Mitsuba."""

import math
import random
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import drjit as dr
import mitsuba as mi
import numpy as np

from carecom_core.imaging.box import Size
from carecom_core.imaging.pixels import Array, luminance
from carecom_core.lab.rooms.darkroom import defocused, denoised, developed
from carecom_core.lab.rooms.layouts import LAYOUTS, Layout, Shot
from carecom_core.lab.rooms.materials import Assets, Material
from carecom_core.lab.rooms.meshes import Mesh, motion
from carecom_core.lab.rooms.stagehand import Part, Stagehand
from ftopnet_core.data.labelled import Labelled
from ftopnet_core.reading.surfaces import UNKNOWN, Surface

SIZE = 392, 294
LIGHT_SIZE, LIGHT_SAMPLES, BOUNCES = (196, 147), 6, 3
"""Light is smooth and costly, so it is traced at half the size."""
PREVIEW_SIZE = 40, 30
LEAST_FREE, MOST_IN_THE_WAY = 0.3, 0.08
SKY_LIGHT = 0.4
"""Even light that is added indoors. It stands for the bounces that are not traced."""
LEVEL = {Surface.TABLE: 0.9, Surface.FLOOR: 0.9, Surface.SEAT: 0.8}
"""How nearly a part's normal must point up, for it to offer that surface there."""
FAR = 100.0
TILES = np.array([0, 1, 3, 7, 12]) * 512
"""A part's surface is written in its texture coordinates, as an offset of this many tiles. No two
of them average to a third, so a pixel whose two samples disagree is known."""


@dataclass(frozen=True)
class Geometry:
    albedo: Array
    normal: Array
    depth: Array
    surfaces: Array
    position: Array


def start_mitsuba() -> None:
    mi.set_variant("scalar_rgb")
    mi.set_log_level(mi.LogLevel.Error)
    if dr.thread_count() < 2:  # With one thread, reading an EXR file never returns.
        dr.set_thread_count(2)


def render(assets: Assets, seed: int) -> Labelled:
    start_mitsuba()
    rng = random.Random(seed)
    (layout,) = rng.choices(list(LAYOUTS), list(LAYOUTS.values()))
    scene, shot = staged(assets, rng, layout)
    seen = geometry_of(scene, shot, SIZE)
    path = {"type": "path", "max_depth": BOUNCES}
    light = traced(scene, shot, LIGHT_SIZE, path, LIGHT_SAMPLES)
    linear = denoised(light, seen.albedo, seen.normal, seen.depth)
    spans = 2 * seen.depth * math.tan(math.radians(shot.fov) / 2)
    is_measured = (seen.depth < FAR) & (seen.surfaces != UNKNOWN) & shot.has_scale
    return Labelled(
        developed(defocused(linear, seen.depth / shot.distance, shot.bokeh), rng),
        seen.surfaces,
        np.where(is_measured, spans, np.nan),
        shot.pitch,
    )


def staged(assets: Assets, rng: random.Random, layout: Layout) -> tuple[Any, Shot]:
    """A set is built again until the camera has a clear view of some free surface."""
    while True:
        hand = Stagehand(assets, rng)
        shot = layout(hand)
        with tempfile.TemporaryDirectory() as scratch:
            scene = mi.load_dict(described(hand, shot, Path(scratch)), parallel=False)
        seen = geometry_of(scene, shot, PREVIEW_SIZE)
        occupied = seen.surfaces == Surface.OCCUPIED
        in_the_way = occupied & (seen.depth < 0.5 * shot.distance)
        if 1 - occupied.mean() > LEAST_FREE and in_the_way.mean() < MOST_IN_THE_WAY:
            return scene, shot


def traced(
    scene: Any,
    shot: Shot,
    size: Size,
    integrator: dict[str, Any],
    samples: int,
    channels: str = "rgb",
) -> Array:
    film = {"type": "hdrfilm", "width": size[0], "height": size[1], "rfilter": {"type": "box"}}
    film["pixel_format"] = channels
    pose = mi.ScalarTransform4f().look_at(shot.eye.tolist(), shot.target.tolist(), [0, 1, 0])
    camera = {
        "type": "perspective",
        "fov": shot.fov,
        "fov_axis": "y",
        "to_world": pose,
        "film": film,
    }
    sensor, tracer = mi.load_dict(camera), mi.load_dict(integrator)
    return np.array(mi.render(scene, sensor=sensor, integrator=tracer, spp=samples))


def geometry_of(scene: Any, shot: Shot, size: Size) -> Geometry:
    outputs = {"type": "aov", "aovs": "a:albedo,n:sh_normal,p:position,t:uv"}
    planes = traced(scene, shot, size, outputs, 2)[..., -11:]
    albedo, normal, position, uv = np.split(planes, [3, 6, 9], axis=2)
    depth = (position - shot.eye) @ (shot.target - shot.eye) / shot.distance
    depth = np.where(normal.any(axis=2), depth.clip(1e-3, FAR), FAR)

    apart = np.abs(uv[..., :1] - TILES)
    surfaces = np.where(apart.min(axis=2) < TILES[1] / 4, apart.argmin(axis=2), UNKNOWN)
    for surface, least in LEVEL.items():
        surfaces[(surfaces == surface) & (normal[..., 1] < least)] = Surface.OCCUPIED
    return Geometry(albedo, normal, depth, surfaces.astype(np.uint8), position)


def described(hand: Stagehand, shot: Shot, scratch: Path) -> dict[str, Any]:
    rng, folder, transform = hand.rng, hand.assets.folder, mi.ScalarTransform4f
    environment = environment_of(
        folder / hand.assets.pick(rng, "env", setting=(shot.setting,))["file"]
    )
    scene: dict[str, Any] = {
        "type": "scene",
        "environment": {
            "type": "envmap",
            "bitmap": mi.Bitmap(environment + SKY_LIGHT * (shot.setting == "indoor")),
            "to_world": transform(motion(turn=rng.uniform(0, 360))),
        },
    }
    by_material = defaultdict(list)
    for part in hand.parts:
        by_material[part.material].append(_textured(part))
    # Through files: a mesh that Python owns makes every sample wait for Python's lock.
    for number, (material, meshes) in enumerate(by_material.items()):
        (file := scratch / f"{number}.ply").write_bytes(Mesh.joined(meshes).ply())
        scene[f"part{number}"] = {"type": "ply", "filename": str(file), "bsdf": _bsdf(material)}
    for number, scan in enumerate(hand.scans):
        scene[f"scan{number}"] = {
            "type": "ply",
            "filename": str(folder / scan.row["file"]),
            "to_world": transform(scan.matrix),
            "bsdf": {
                "type": "diffuse",
                "reflectance": {"type": "bitmap", "filename": str(folder / scan.row["texture"])},
            },
        }
    return scene


@cache
def environment_of(path: Path) -> Array:
    """At a mean luminance of 1."""
    radiance = np.array(mi.Bitmap(str(path)), np.float32)[..., :3].clip(0)
    return np.ascontiguousarray(radiance / luminance(radiance).mean())


def _bsdf(material: Material) -> dict[str, Any]:
    values = np.ascontiguousarray(material.colour.clip(0, 0.95), np.float32)
    colour: dict[str, Any]
    if values.ndim > 1:
        colour = {"type": "bitmap", "bitmap": mi.Bitmap(values), "raw": True}
    else:
        colour = {"type": "rgb", "value": values.tolist()}
    inner: dict[str, Any] = {"type": "diffuse", "reflectance": colour}
    if material.roughness < 1:
        inner = {"type": "principled", "base_color": colour, "roughness": material.roughness}
    return {"type": "twosided", "inner": inner}


def _textured(part: Part) -> Mesh:
    offset = [0.5 + TILES[part.offers], 0.5]
    return replace(part.mesh, coordinates=part.mesh.coordinates / part.material.span + offset)
