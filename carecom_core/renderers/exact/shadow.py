"""Shadows from a silhouette. They are smooth, so they are drawn small and enlarged."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.layers import NO_SHADOW, Layer
from carecom_core.imaging.pixels import EMPTY_LEVEL, Array, blur, limited, ramp, resize

WORKING_SIZE = 144
FORESHORTENING = 0.3
"""How much shorter a distance on the ground looks going into the picture than going across."""
SLICES = 18
GLASS = 0.1
"""The opacity from which a part stands on the ground, and casts a shadow, as if it were solid."""


@dataclass(frozen=True)
class Shadow:
    contact: float
    cast: float
    direction: float
    softness: float


def shadow_layer(alpha: Array, box: Box, picture: Size, shadow: Shadow) -> Layer:
    """The shadow of a product with this `alpha` at `box`, within half its height of the box."""
    width, height = limited(box.size, WORKING_SIZE)
    pad = max(0, int((box.height // 2 - 1) * min(width / box.width, height / box.height)))
    solid = np.minimum(alpha / GLASS, 1)
    silhouette = np.pad(resize(solid, (width, height)) > 0.4, pad)
    if not silhouette.any() or not pad:
        return NO_SHADOW
    rows = np.arange(len(silhouette), dtype=np.float32)[:, None]
    unit = min(width, 1.3 * height)
    bottom = (silhouette * (rows + 1)).max(axis=0)
    ground = _ground_line(bottom)
    clear = 1 - shadow.contact * _contact(rows, bottom, ground, unit)
    clear *= 1 - shadow.cast * _cast(silhouette, rows, ground, height, shadow)
    edge = np.minimum.outer(*(np.minimum(np.arange(n), np.arange(n)[::-1]) for n in clear.shape))
    opacity = ((1 - clear) * ramp(edge, 0, 0.6 * pad)).clip(0, 0.95).astype(np.float32)
    opacity = np.maximum(opacity - EMPTY_LEVEL, 0)
    if not opacity.any():
        return NO_SHADOW

    used = Box.around(opacity > 0).grown(1, opacity.shape[::-1])
    across, down = box.width / width, box.height / height
    x1, x2 = (box.x1 + round((x - pad) * across) for x in (used.x1, used.x2))
    y1, y2 = (box.y1 + round((y - pad) * down) for y in (used.y1, used.y2))
    full = Box(x1, y1, x2, y2)
    visible = full.grown(0, picture)
    return Layer.black(
        visible, resize(opacity[used.slices], full.size)[visible.within(full).slices]
    )


def _ground_line(bottom: Array) -> Array:
    """The ground's row under each column: through the feet, and never climbing like a handle."""
    bridged = np.minimum(np.maximum.accumulate(bottom), np.maximum.accumulate(bottom[::-1])[::-1])
    columns = np.arange(len(bottom))
    return (bridged - 0.55 * np.abs(columns[:, None] - columns)).max(axis=1).astype(np.float32)


def _contact(rows: Array, bottom: Array, ground: Array, unit: float) -> Array:
    """A dark crease where the product touches, in a wider pool under whatever is near the ground."""
    gap, present = ground - bottom, bottom > 0
    touching = np.exp(-((gap / (0.05 * unit + 0.5)) ** 2)) * present
    crease = touching * (rows < bottom + 0.012 * unit) * (rows > bottom - 0.05 * unit - 1)
    sheltered = np.exp(-gap / (0.45 * unit)) * present
    pool = sheltered * (rows < ground + 0.015 * unit) * (rows > ground - 0.16 * unit)
    tight = blur(crease.astype(np.float32), (0.008 * unit + 0.3, 0.014 * unit + 0.3))
    wide = blur(pool.astype(np.float32), (0.035 * unit + 0.3, 0.07 * unit + 0.3))
    return 1 - (1 - 0.62 * tight) * (1 - 0.6 * wide)


def _cast(silhouette: Array, rows: Array, ground: Array, height: int, shadow: Shadow) -> Array:
    """Each slice of the product, taken as round, falls further off and softer the higher it is."""
    base, angle = int(ground.max()), np.radians(shadow.direction)
    bands = np.zeros((3, *silhouette.shape), np.float32)
    floor = np.where(silhouette.any(axis=0), ground, 0)
    floor = ndimage.gaussian_filter1d(np.maximum(floor, base - 0.04 * height), 0.05 * height + 1)
    for index in range(SLICES):
        rise = (index + 0.5) / SLICES * height
        inset = ndimage.distance_transform_cdt(silhouette[max(0, base - 1 - int(rise))])
        radius = min(int(inset.max()), height // 2)
        inset = np.minimum(inset, radius)
        depth = 0.9 * FORESHORTENING * np.sqrt(inset * (2 * radius - inset)) + (inset > 0)
        depth = ndimage.shift(depth, 0.7 * rise * np.sin(angle), order=0)
        centre = floor - 0.9 * FORESHORTENING * radius - 0.8 * FORESHORTENING * rise * np.cos(angle)
        band = bands[3 * index // SLICES]
        np.maximum(band, np.abs(rows - centre) < depth, out=band)
    spread = (0.005 + 0.016 * shadow.softness) * height
    soft = [
        weight * blur(band, (0.6 * spread * (1 + index), spread * (1 + index)))
        for index, (band, weight) in enumerate(zip(bands, (1, 0.85, 0.7), strict=True))
    ]
    return (0.42 - 0.14 * shadow.softness) * np.maximum.reduce(soft)
