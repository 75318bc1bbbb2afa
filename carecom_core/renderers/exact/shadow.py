"""A product's shadow. It is smooth, so it is worked out on a small copy of the plate, and enlarged."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy import ndimage

from carecom_core.finishing.look import Look
from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.layers import NO_SHADOW, Layer
from carecom_core.imaging.pixels import Array, blur, ramp, resize, size_of
from carecom_core.renderers.exact.feet import HIGHEST_FOOT
from carecom_core.renderers.exact.occlusion import cone, hidden
from carecom_core.renderers.exact.pose import Pose
from carecom_core.renderers.exact.shade import Shade
from carecom_core.renderers.exact.solid import Solid
from carecom_core.renderers.exact.support import Support, sampled
from carecom_core.scene.camera import UP
from carecom_core.scene.scene import Scene
from ftopnet_core.light import WIDEST_RADIUS, Light

WORKING_SIZE = 224
"""The product's longer side, in pixels of the small plate."""
SUNS_RADIUS, SKYS_RADIUS = 0.4, 82.0
"""Degrees."""
FEWEST_SAMPLES, MOST_SAMPLES, SAMPLES_A_DEGREE = 8, 56, 4
POINT_RAYS, RECEIVER_RAYS = 150_000, 560_000
"""What one light may spend. A hard light needs few samples, and so gets more detail."""
SHALLOWEST = 0.07
"""The sine of the lowest angle at which a sample lights a surface."""
GRAZED = 0.25
"""The mean cosine below which a light counts for less on a surface."""
OUTLIERS = 1.5
"""The percentage of a soft shadow that is given up at each side, where it is too faint to see."""
FADE = 0.25
"""Of the product's size: the margin over which a shadow fades, at its end or by a keep-out area."""
SKY_BLOCKED = 0.85
"""The rest of the fill light comes back off the product."""
CREASES = (0.004, 0.65), (0.018, 0.38)
"""The line of contact, too fine for the solid: widths over the product's size, and darknesses."""
POOL = 0.05, 0.2
"""A wider one, without which a slim thing under soft light seems to float."""
SOLE = 0.03
"""Of the size: how much of a standing product's lower edge makes that line."""
RESTING = 0.6
"""Of a standing product's contact shadow. All round an outline, more looks like a glow."""
GLASS = 0.2
"""The opacity from which a part makes that line as if it were solid."""
FACING = np.array([0, 0, -1], np.float32)
WALL_SHARE = 0.8
"""A wall's place is less sure than the surface's, so its shadow is drawn a little fainter."""
WALL_GAP = 0.1
"""Of the product's depth."""
GAMMA = 2.2
FAINTEST, DARKEST = 3 / 255, 0.96


@dataclass(frozen=True, eq=False)
class Caster:
    """A product and what surrounds it, in pixels of the small plate."""

    alpha: Array
    box: Box
    pose: Pose
    support: Support

    @property
    def size(self) -> Size:
        return self.pose.camera.size

    def blocked(self, towards: Array, radius: float) -> tuple[Box, Array, Solid] | None:
        """The share of a round light that the product hides, over the region where it hides any."""
        count = round(min(FEWEST_SAMPLES + SAMPLES_A_DEGREE * radius, MOST_SAMPLES))
        detail = round(math.sqrt(POINT_RAYS / count))
        if not (solid := Solid.of(self.alpha, self.box, self.pose, detail)):
            return None
        directions, wall = cone(towards, radius, count), self._wall_distance(solid)
        directions = directions[directions @ self.pose.normal > SHALLOWEST]
        region = self._reach(solid, directions, wall)
        coarseness = max(1, math.sqrt(region.area * count / RECEIVER_RAYS))
        columns, rows = (max(1, round(side / coarseness)) for side in region.size)
        x = region.x1 + (np.arange(columns) + 0.5) * region.width / columns
        y = region.y1 + (np.arange(rows)[:, None] + 0.5) * region.height / rows
        receivers = self.pose.camera.on_plane(x, y, self.pose.normal).reshape(-1, 3)
        is_wall = np.repeat(y < self.support.wall_row * self.size[1], columns)
        receivers[is_wall] *= wall / receivers[is_wall, 2:]

        rays = hidden(solid, receivers, directions)
        share = _weights(directions, self.pose.normal, towards) @ rays
        if is_wall.any():
            on_wall = WALL_SHARE * _weights(directions, FACING, towards) @ rays
            share = np.where(is_wall, on_wall, share)
        smooth = resize(blur(share.reshape(rows, columns), 0.7), region.size)
        return region, smooth * self._margin(region), solid

    def crease(self, solid: Solid, towards: Array) -> tuple[Box, Array]:
        unit = math.sqrt(self.box.area) if self.pose.stands else min(self.box.size)
        creases = (*CREASES, POOL) if self.pose.stands else CREASES
        region = self.box.grown(math.ceil(4 * creases[-1][0] * unit), self.size)
        touching = ramp(resize(self.alpha, self.box.size), 0, GLASS)
        if self.pose.stands:
            from_below = touching[::-1].cumsum(axis=0)[::-1]
            columns = resize(solid.touch.astype(np.float32), (self.box.width, 1))
            touching *= columns * ramp(from_below, SOLE * unit + 2, 1)
            touching[: int((1 - 1.2 * HIGHEST_FOOT) * len(touching))] = 0
        placed = self.box.within(region).placed(touching, region.size)
        clear = np.ones_like(placed)
        fall = np.array([towards[1 if self.pose.stance == "hanging" else 2], -towards[0]])
        for width, darkness in creases:
            sigma = width * unit + 0.3
            if self.pose.stands:
                lowered = ndimage.shift(placed, (0.7 * sigma, 0), order=1)
                spread = (1.5 * blur(lowered, (0.7 * sigma, 1.2 * sigma))).clip(0, 1)
            else:
                spread = RESTING * blur(ndimage.shift(placed, sigma * fall, order=1), sigma)
            clear *= 1 - darkness * spread
        return region, 1 - clear

    def _wall_distance(self, solid: Solid) -> float:
        """Always somewhat behind the product, whose own depth is a guess."""
        if self.support.wall is None:
            return math.inf
        foot = self.pose.camera.on_plane(0, self.support.wall_row * self.size[1])
        depths = solid.points[:, 2]
        return max(float(foot[2]), float(depths.max() + WALL_GAP * np.ptp(depths)))

    def _reach(self, solid: Solid, directions: Array, wall: float) -> Box:
        """Around the box, and wherever a sample of the light throws a sample of the solid."""
        points, normal = solid.points[:: len(solid.points) // 200 + 1, None], self.pose.normal
        to_surface = (points @ normal + 1) / (directions @ normal)
        to_wall = (wall - points[..., 2]) / np.maximum(-directions[:, 2], 1e-6)
        x, y = self.pose.camera.project(
            points - np.minimum(to_surface, to_wall)[..., None] * directions
        )
        outliers = OUTLIERS * (len(directions) > 2 * FEWEST_SAMPLES)
        (x1, x2), (y1, y2) = (np.percentile(each, [outliers, 100 - outliers]) for each in (x, y))
        low = np.minimum([x1, y1], [self.box.x1, self.box.y2 - 1]).astype(int).tolist()
        high = np.maximum([x2, y2], [self.box.x2, self.box.y2]).astype(int).tolist()
        return Box(*low, *high).grown(math.ceil(FADE * max(self.box.size)), self.size)

    def _margin(self, region: Box) -> Array:
        """Fades to 0 at each side of `region` that is not the plate's own."""
        fade, fades = FADE * max(self.box.size), []
        for axis, side in enumerate(self.size):
            start, end = region.corners[axis], region.corners[axis + 2]
            at = np.arange(start, end, dtype=np.float32)
            before = at - start if start > 0 else np.full_like(at, fade)
            after = end - 1 - at if end < side else fade
            fades.append(ramp(np.minimum(before, after), 0, fade))
        return np.outer(fades[1], fades[0])


def shadow_layer(
    alpha: Array, box: Box, pose: Pose, light: Light, shade: Shade, scene: Scene, look: Look
) -> Layer:
    """The shadow of a product with this `alpha` at `box`."""
    scale = min(1, WORKING_SIZE / max(box.size))
    width, height = (max(1, round(scale * side)) for side in scene.plate.size)
    small = box.within(scene.plate.frame, (width, height))
    pose = replace(pose, camera=replace(pose.camera, size=(width, height)))
    caster = Caster(resize(alpha, small.size), small, pose, shade.support)

    radius = max(SUNS_RADIUS, light.softness * WIDEST_RADIUS)
    key = caster.blocked(np.array(light.towards), radius)
    sky = caster.blocked(_unit(pose.normal + UP / 2), SKYS_RADIUS)
    if not (key and sky):
        return NO_SHADOW
    parts = key[:2], sky[:2], caster.crease(sky[2], np.array(light.towards))
    region = reduce(Box.joined, (each for each, _ in parts))
    cast, ambient, crease = (
        each.within(region).placed(plane, region.size) for each, plane in parts
    )

    key_light = shade.strength * sampled(shade.lit, region, caster.size)
    fill_light = 1 - shade.strength + 1e-3
    left = key_light * (1 - look.cast_shadow * cast)
    sky_blocked = look.contact_shadow * SKY_BLOCKED * (1 if pose.stands else RESTING)
    left += fill_light * (1 - sky_blocked * ambient)
    left /= key_light + fill_light
    opacity = 1 - left.clip(0) ** (1 / GAMMA)
    opacity *= _receiving(caster, region, scene)
    opacity = 1 - (1 - opacity) * (1 - look.contact_shadow * crease)
    return _enlarged(
        (opacity / shade.depth - FAINTEST).clip(0, DARKEST), region, caster.size, scene, shade
    )


def _unit(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)


def _weights(directions: Array, normal: Array, towards: Array) -> Array:
    """Each sample's share of the light on a surface. A surface that it grazes loses little."""
    cosines = (directions @ normal).clip(0) / (directions @ towards)
    return np.asarray(cosines / max(cosines.sum(), GRAZED * len(cosines)), np.float32)


def _receiving(caster: Caster, region: Box, scene: Scene) -> Array:
    support = caster.support
    receives = support.own if support.wall is None else support.own + support.wall
    weight = sampled(receives, region, caster.size)
    if scene.keep_out is None:
        return weight
    kept = scene.keep_out[region.within(Box(0, 0, *caster.size), scene.plate.size).slices]
    if not kept.any():
        return weight
    distance = ndimage.distance_transform_edt(resize(kept, region.size) == 0)
    return np.asarray(weight * ramp(distance, 0, FADE * max(caster.box.size)), np.float32)


def _enlarged(opacity: Array, region: Box, small: Size, scene: Scene, shade: Shade) -> Layer:
    if not opacity.any():
        return NO_SHADOW
    used = Box.around(opacity > 0).grown(1, size_of(opacity))
    full = used.moved(region.x1, region.y1).within(Box(0, 0, *small), scene.plate.size)
    return Layer(full, shade.colour[None, None], resize(opacity[used.slices], full.size))
