"""From a few samples of light to something like a photograph."""

import random
from itertools import product

import numpy as np

from carecom_core.imaging.pixels import (
    Array,
    blur,
    luminance,
    mix,
    resize,
    size_of,
    spread,
    to_depth,
    to_encoded,
)

DARKEST_ALBEDO = 0.03
FIREFLY = 5.0
"""Samples are capped at this many times the mean light."""
BLUR_LEVELS = 0.15, 0.35, 0.65, 1.0


def denoised(light: Array, albedo: Array, normal: Array, depth: Array) -> Array:
    """An edge-avoiding à-trous filter (Dammertz et al., 2010) on the light without its texture."""
    is_sky = np.abs(normal).sum(axis=2, keepdims=True) == 0
    albedo = np.where(is_sky, 1, albedo + DARKEST_ALBEDO).astype(np.float32)
    shading = light / resize(albedo, size_of(light))
    shading = resize(np.minimum(shading, FIREFLY * shading.mean()), size_of(albedo))
    guide = np.dstack([3 * normal, 12 * np.log(depth)]).astype(np.float32)
    height, width = depth.shape
    for step in (2, 1, 4):
        padded = np.pad(np.dstack([shading, guide]), ((step,), (step,), (0,)), mode="edge")
        total, weights = np.zeros_like(shading), np.zeros_like(depth, np.float32)
        for y, x in product((0, step, 2 * step), repeat=2):
            near = padded[y : y + height, x : x + width]
            apart = near[..., 3:] - guide
            weight = np.exp(-np.einsum("yxc,yxc->yx", apart, apart))
            total += weight[..., None] * near[..., :3]
            weights += weight
        shading = total / weights[..., None]
    return np.where(is_sky, resize(light, size_of(albedo)), shading * albedo)


def defocused(linear: Array, distance: Array, bokeh: float) -> Array:
    """A thin lens, as layers of blur. `distance` is 1 in the plane of focus."""
    confusion, result = np.abs(1 - 1 / distance).clip(0, 1), linear
    for level in BLUR_LEVELS if bokeh else ():
        share = (confusion / level * 2 - 1).clip(0, 1).astype(np.float32)
        result = mix(
            result, spread(linear, share + 1e-3, level * bokeh * len(linear)), blur(share, 0.6)
        )
    return result


def developed(linear: Array, rng: random.Random) -> Array:
    """Exposed, mostly brightly, and partly balanced for white."""
    linear = linear * (linear.mean() / (linear.mean(axis=(0, 1)) + 1e-6)) ** rng.uniform(0, 0.3)
    highlight = np.percentile(luminance(linear), 90) + 1e-6
    exposed = linear / highlight * rng.triangular(0.15, 1.5, 1.1)
    shouldered = exposed / (1 + exposed**3) ** (1 / 3)
    return to_depth(to_encoded(shouldered.astype(np.float32)), np.uint8)
