"""The shadows that a plate already has near a product: where they are, how dark, and their colour."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from skimage.filters import threshold_otsu

from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import Array, blur, luminance, ramp, size_of, to_encoded
from carecom_core.renderers.exact.support import Support, sampled
from carecom_core.scene.scene import Scene
from ftopnet_core.light import Light

HARD = 0.4
"""The softness up to which a plate's own shadows can be told from its texture."""
SHADED_SHARES = 0.03, 0.8
LEAST_DARKNESS = 0.55
"""Of the light, for a dark area to count as shadow."""
SURPRISE = 0.3
"""What is this much darker than the light's strength would make it is a thing, and not a shadow."""
MOST_TINT = 0.3
"""In logarithms, between channels. An area that differs by more, beyond what its darkness
allows, is another material."""
TINT = 0.6
"""The power of the ambient colour in a shadow. A plate is partly balanced for it already."""
PALEST = 0.25
"""Of the surface: the brightest that the layer's colour may be, so that a crease is still dark."""
DARKEST_PERCENT = 3
FLOOR = 0.01
"""Added to a linear colour before a ratio, which near black would be noise."""
SCATTER = 0.2
"""How much of the surface's own colour stays in a shadow, as light that bounced off it."""


@dataclass(frozen=True, eq=False)
class Shade:
    support: Support
    strength: float
    """The share of the light that a full shadow takes."""
    lit: Array
    """A map of the whole plate: 0 where the key is hidden already."""
    surface: Array
    """The linear colour of the surface, where it is lit."""
    colour: Array
    """Encoded: what the surface is blended towards."""

    @classmethod
    def of(cls, scene: Scene, box: Box, support: Support, light: Light, *, measures: bool) -> Shade:
        """If it `measures`, the plate's own shadows overrule the light's strength."""
        plate, linear = scene.plate, scene.overview
        size = size_of(linear)
        around = Box(box.x1, box.y2 - 1, box.x2, box.y2).grown(max(box.size), plate.size)
        near = around.within(plate.frame, size)
        is_surface = sampled(support.own, near, size) > 0.5
        colours = linear[near.slices][is_surface] if is_surface.any() else linear[near.slices][0]
        colours = colours[:: len(colours) // 4000 + 1] + 1e-3
        surface, strength = np.median(colours, axis=0), light.strength
        lit, bounced = np.ones((1, 1), np.float32), (surface + FLOOR) / luminance(surface + FLOOR)
        tint = (np.array(light.ambient) / light.overall) ** TINT * bounced**SCATTER

        is_known = scene.surfaces is not None and light.softness < HARD
        if is_known and (found := _lit_and_shaded(colours, light.strength)):
            surface, shaded = found
            bright, dark = np.log(luminance(surface)), np.log(luminance(shaded))
            levels = np.log(blur(luminance(linear), 0.6) + 1e-3)
            lit = ramp((levels - dark) / (bright - dark), 0.1, 0.7)
            left = (shaded + FLOOR) / (surface + FLOOR)
            tint = left / luminance(left)
            if measures:
                strength = 1 - float(np.exp(dark - bright))
        colour = _colour(surface, tint, strength, scene.tones.blacks)
        if scene.surfaces is not None:  # It may lighten no channel of a shadow that is there.
            darkest = np.percentile(colours, DARKEST_PERCENT, axis=0).astype(np.float32)
            colour = np.minimum(colour, to_encoded(darkest))
        return cls(support, strength, lit, surface, colour)

    @property
    def depth(self) -> float:
        """The share of the surface's brightness that an opaque shadow layer takes away."""
        return 1 - float(luminance(self.colour) / luminance(to_encoded(self.surface + FLOOR)))


def _lit_and_shaded(colours: Array, expected: float) -> tuple[Array, Array] | None:
    """A surface's two levels, by Otsu's method, if they look like one material in sun and shade."""
    levels = np.log(luminance(colours))
    if np.ptp(levels) < 0.1:
        return None
    is_shaded = levels < threshold_otsu(levels)
    if not SHADED_SHARES[0] < is_shaded.mean() < SHADED_SHARES[1]:
        return None
    lit, shaded = _typical(colours[~is_shaded]), _typical(colours[is_shaded])
    is_dark = LEAST_DARKNESS < 1 - luminance(shaded) / luminance(lit) < expected + SURPRISE
    left = np.log((shaded + FLOOR) / (lit + FLOOR))
    is_alike = np.ptp(left) < MOST_TINT - left.mean()
    is_warmer = left[0] - left[2] > MOST_TINT
    return (lit, shaded) if is_dark and is_alike and not is_warmer else None


def _typical(colours: Array) -> Array:
    """Level and hue have a median each, so that a dark thing among shadows does not tint them."""
    levels = luminance(colours)
    hue = np.median(colours / levels[:, None], axis=0)
    return np.asarray(np.median(levels) * hue / luminance(hue))


def _colour(surface: Array, tint: Array, strength: float, blacks: float) -> Array:
    """The colour that turns the lit surface into the shaded one, at a full shadow's opacity."""
    lit = to_encoded(surface + FLOOR)
    shaded = to_encoded((surface + FLOOR) * (1 - max(strength, 0.5)) * tint)
    kept = min(float((shaded / lit).min()), 0.9)
    colour = (shaded - kept * lit) / (1 - kept) + to_encoded(np.array(blacks / 4))
    colour *= min(1, float(PALEST * luminance(lit) / (luminance(colour) + 1e-6)))
    return np.asarray(colour.clip(0, lit), np.float32)
