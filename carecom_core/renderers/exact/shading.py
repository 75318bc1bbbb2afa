"""The scene's light on a product. Its photo has shading of its own, so this only leans on it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from carecom_core.finishing.look import Look
from carecom_core.imaging.box import Box
from carecom_core.imaging.palette import colour_difference
from carecom_core.imaging.pixels import (
    Array,
    blur,
    limited,
    luminance,
    ramp,
    resize,
    size_of,
    to_linear,
)
from carecom_core.products.product import View
from carecom_core.renderers.exact.pose import Pose
from carecom_core.renderers.exact.shade import Shade
from carecom_core.renderers.exact.support import sampled
from carecom_core.scene.scene import Scene
from carecom_core.scene.tone import Tone
from ftopnet_core.light import Light

MAP_SIZE, RELIEF_SIZE = 96, 48
ALLOWED_SHIFT = 2.0
"""CIEDE2000 that the light may take from a locked colour; grain and rounding use the rest."""
MODELLING, LEVEL = 0.8, 0.65
"""Powers: of the light's variation over the product, and of its mean against level ground's."""
BRIGHTEST = 1.15
PALEST = 0.9
"""No main colour is brightened beyond this, or a pale product would lose its detail."""
GAINS = 0.42, 1.3
"""The limits of the shading, which keep a label legible."""
KEY_WRAPS = 0.15, 0.65
"""How far round a product the hardest and the softest key reach, in cosines."""
STRONGEST_KEY = 2.0
"""Over its light on level ground. A low key would otherwise burn out a label."""
LEAST_FILL, ROOM_BOUNCE, SURFACE_BOUNCE = 0.05, 0.2, 0.7
CARDS_RELIEF = 0.15
CAST = 0.6
"""The power of the plate's overall colour that the product takes."""
WRAP, WRAP_WIDTH = 0.025, 0.012
"""The share of the plate's light at the very edge, and its reach over the product's size."""
GROUNDING, GROUNDING_HEIGHT = 0.25, 0.07
"""The light that is lost at a standing product's base, and its reach over the product's size."""


@dataclass(frozen=True)
class Shading:
    """In linear light, multiply by `gain` and add `glow`. Both are small maps of the box."""

    gain: Array
    glow: Array

    @classmethod
    def of(
        cls,
        view: View,
        alpha: Array,
        box: Box,
        pose: Pose,
        light: Light,
        shade: Shade,
        scene: Scene,
        tone: Tone,
        look: Look,
    ) -> Shading:
        cover = resize(alpha, limited(box.size, MAP_SIZE))
        foot = Box(box.x1, box.y2 - 1 - box.height // 8, box.x2, box.y2)
        sunlit = float(sampled(shade.lit, foot, scene.plate.size, (1, 1))[0, 0])
        falling = _irradiance(_normals(cover, pose), pose, light, shade.surface, sunlit)
        level = luminance(falling)
        mean = float(np.average(level, weights=cover + 1e-6))
        # On a pale surface, a white product that was much darker would look grey.
        overall = max(
            min(mean, BRIGHTEST) ** LEVEL, sunlit * float(luminance(shade.surface)) ** 0.5
        )
        gain = ((level / mean) ** MODELLING * overall).clip(*GAINS)
        if pose.stands:
            gain *= 1 - GROUNDING * _near_the_ground(cover)
        headroom = max(1, PALEST / (float(view.palette.max()) + 1e-6))
        gain = np.minimum(tone.exposure * gain, headroom) ** look.match

        tints = (falling / level[..., None]) ** MODELLING * tone.tint**CAST
        share, haze = _within_the_lock(view.palette, tints[cover >= cover.max() / 2], tone, look)
        tints = tints**share
        wrap = WRAP * look.match * _rim(cover)
        behind = blur(to_linear(resize(scene.plate.thumbnail(MAP_SIZE, box), cover.shape[::-1])), 2)
        gains = (gain * (1 - wrap) / luminance(tints))[..., None] * tints
        return cls(gains, haze + wrap[..., None] * behind)


def _normals(cover: Array, pose: Pose) -> Array:
    """(H, W, 3) in the world, of the inflated silhouette."""
    coarse = resize(cover, limited(size_of(cover), RELIEF_SIZE))
    bulge = np.pad(_inflated(coarse >= 0.2 * coarse.max(), 0.4 if pose.stands else 1), 3)
    bulge *= CARDS_RELIEF if pose.is_card else 1
    down, across = (each[3:-3, 3:-3] for each in np.gradient(blur(bulge, 1)))
    own = resize(np.dstack([-across, down, -np.ones_like(down)]), size_of(cover))
    own /= np.linalg.norm(own, axis=2, keepdims=True)
    sine, cosine = np.sin(np.radians(pose.view_angle)), np.cos(np.radians(pose.view_angle))
    return np.asarray(own @ [[1, 0, 0], [0, cosine, sine], [0, -sine, cosine]], np.float32)


def _inflated(silhouette: Array, upright: float) -> Array:
    """Half the thickness of a smooth solid, by Poisson inflation (Sýkora et al., 2014).

    It gives a ball for a disc. `upright` weighs the rounding of the top and the bottom.
    """
    down, across = (
        sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side)) for side in silhouette.shape
    )
    inside = np.flatnonzero(silhouette)
    laplacian = sparse.kronsum(across, upright * down, "csr")[inside][:, inside]
    squares = np.zeros(silhouette.shape, np.float32)
    squares[silhouette] = spsolve(laplacian, np.full(len(inside), 2 + 2 * upright))
    return np.sqrt(squares)


def _irradiance(normals: Array, pose: Pose, light: Light, surface: Array, sunlit: float) -> Array:
    """(H, W, 3), where lit level ground gets 1: a wrapped key, the sky, and the surface's bounce."""
    wrap = float(np.interp(light.softness, (0, 1), KEY_WRAPS))
    facing = ((normals @ light.towards + wrap) / (1 + wrap)).clip(0)
    key = sunlit * min(light.key_gain, STRONGEST_KEY * light.strength) * facing
    open_sky = (1 + normals @ pose.normal) / 2
    colours = np.array([light.colour, light.ambient]) / light.overall
    bounce = (1 - open_sky)[..., None] * (ROOM_BOUNCE + SURFACE_BOUNCE * surface)
    direct = np.dstack([key, light.fill * open_sky + LEAST_FILL]) @ colours
    return np.asarray(direct + bounce * (light.fill + sunlit * light.strength), np.float32)


def _near_the_ground(cover: Array) -> Array:
    above = np.arange(len(cover), dtype=np.float32)[::-1, None]
    return np.asarray(np.exp(-above / (GROUNDING_HEIGHT * min(cover.shape))))


def _rim(cover: Array) -> Array:
    inside = blur(np.pad(cover, 3), WRAP_WIDTH * MAP_SIZE * min(cover.shape) / max(cover.shape))
    return ramp(inside[3:-3, 3:-3] / max(cover.max(), 1e-6), 0.95, 0.45)


def _within_the_lock(palette: Array, tints: Array, tone: Tone, look: Look) -> tuple[float, float]:
    """The power of the light's colour, and then the black level, that the colour lock lets in."""
    shares = np.linspace(0, look.match, 12, dtype=np.float32)[:, None, None, None]

    def most(lit: Array) -> float:
        shifts = colour_difference(lit.clip(0, 1), palette).max(axis=(1, 2))
        allowed = np.logical_and.accumulate(shifts * look.colour_lock <= ALLOWED_SHIFT)
        return float(shares.ravel()[max(0, int(allowed.sum()) - 1)])

    by_warmth = tints[np.argsort(tints[:, 0] / tints[:, 2])]
    typical = by_warmth[[len(tints) // 5, len(tints) * 4 // 5], None]
    exposed = tone.exposure**look.match * palette
    share = most(exposed * typical**shares)
    return share, tone.haze * most(exposed * typical**share + tone.haze * shares)
