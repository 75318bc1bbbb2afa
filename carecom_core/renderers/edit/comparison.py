"""What an edit model was shown and what it drew, small and ready to be compared."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from carecom_core.finishing.drift import Cast, drift_of
from carecom_core.finishing.steady import Motion
from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.layers import Layer
from carecom_core.imaging.pixels import Array, blur, limited, luminance, ramp, resize, size_of
from carecom_core.renderers.edit.brief import Brief

WORKING_SIZE = 320
PRODUCT_WEIGHT = 0.02
"""In measuring motion, the product decides only where the background is blank."""
SOFTNESSES = 0.0, 0.4, 0.55, 0.7, 0.9, 1.2
"""The blurs, in working pixels, that are tried as the model's own."""

EDGE_BAND = 0.8, 2.5
"""The scales, in working pixels, of the detail by which two outlines are compared."""
EDGE_WINDOW = 3.0
VISIBLE_EDGE = 0.004, 0.012
"""Over this range of strength, an outline begins to count."""
SAME_EDGE = 0.6
"""The least correlation of an outline that has not moved."""
MOST_MOVED = 0.15
"""The share of the outline that new light and shadow may change."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """The arrays span the window."""

    motion: Motion
    cast: Cast
    new: Array
    """The drawing, without its motion and its colour cast."""
    old: Array
    """What was shown, made as soft as the drawing."""
    matte: Array
    """The pasted product, without its reflection."""
    box: Box

    @classmethod
    def of(cls, brief: Brief, drawn: Array) -> Comparison:
        window, size = brief.window, limited(brief.window.size, WORKING_SIZE)
        box = window.box.within(window.region, size)
        old, new = resize(brief.pixels, size), resize(drawn, size)
        motion = Motion.between(old, new, box, PRODUCT_WEIGHT)
        cast = Cast.between(old, motion.undone(new, old), box)
        new = cast.undone(motion.undone(new, old * cast.gain + cast.offset), old)
        old = blur(old, _softness(luminance(old), luminance(new)))
        matte = small_alpha(brief.body, window.region, size)
        return cls(motion, cast, new - drift_of(new, old, box), old, matte, box)

    @property
    def size(self) -> Size:
        return size_of(self.matte)

    @property
    def keeps_outline(self) -> bool:
        """Whether the model left the product where it was pasted, and in that pose."""
        near = self.box.grown(int(3 * EDGE_WINDOW), self.size).slices
        new, old, matte = luminance(self.new[near]), luminance(self.old[near]), self.matte[near]
        new, old, outline = (
            blur(x, EDGE_BAND[0]) - blur(x, EDGE_BAND[1]) for x in (new, old, matte)
        )
        weight = np.abs(outline)
        total = blur(weight, EDGE_WINDOW) + 1e-6
        common, own, wanted = (
            blur(weight * product, EDGE_WINDOW) / total
            for product in (new * old, new * new, old * old)
        )
        visible = weight * ramp(np.sqrt(wanted), *VISIBLE_EDGE)
        moved = common < SAME_EDGE * np.sqrt(own * wanted) + VISIBLE_EDGE[0] ** 2
        return not self.motion.is_lost and (visible * moved).sum() <= MOST_MOVED * visible.sum()


def small_alpha(layer: Layer, region: Box, size: Size) -> Array:
    """A layer's alpha over `region`, at `size`."""
    return resize(layer.alpha_over(region), size)


def _softness(old: Array, new: Array) -> float:
    """The blur that brings the slopes of `old` nearest to those of `new`."""

    def error(sigma: float) -> float:
        difference = blur(old, sigma) - new
        return float(sum(np.abs(np.diff(difference, axis=axis)).mean() for axis in (0, 1)))

    return min(SOFTNESSES, key=error)
