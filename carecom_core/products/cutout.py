"""A product's own pixels, freed from the backdrop that they were photographed on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.pixels import (
    BICUBIC,
    Array,
    blur,
    limited,
    mix,
    ramp,
    size_of,
    spread,
    to_encoded,
    to_float,
    to_linear,
)


@dataclass(frozen=True, eq=False)
class Cutout:
    planes: tuple[Image.Image, ...]
    """Red, green and blue in linear light and times alpha, then alpha: what resampling needs."""

    @classmethod
    def of(cls, pixels: Array, matte: Array, bounds: Box, *, from_photo: bool) -> Cutout:
        """Cut out `bounds`. A mask drawn over a photo is trusted less than real transparency."""
        region = bounds.grown(4, size_of(matte))
        colour, alpha = to_float(pixels[region.slices]), to_float(matte[region.slices])
        fringe = max(1, round(max(bounds.size) / 700))
        core = ndimage.minimum_filter(alpha, 2 * fringe + 1 if from_photo else 1) > 0.98
        if core.any():
            weight = core.astype(np.float32)
            near_core = ramp(blur(weight, fringe + 0.5), 0.001, 0.02)
            colour = mix(colour, spread(colour, weight, fringe + 0.5), near_core * ~core)
        if from_photo and np.isin(matte[bounds.slices], (0, 255)).all():
            alpha = _smoothed(alpha, fringe)
        inner = bounds.within(region).slices
        premultiplied = to_linear(colour[inner]) * alpha[inner][..., None]
        planes = *np.moveaxis(premultiplied, 2, 0), alpha[inner]
        return cls(tuple(Image.fromarray(np.ascontiguousarray(plane)) for plane in planes))

    @property
    def size(self) -> Size:
        return self.planes[0].size

    def resized(self, size: Size) -> tuple[Array, Array]:
        """Linear colour times alpha, (3, H, W), and alpha."""
        planes = np.stack(
            [np.asarray(p.resize(size, BICUBIC, reducing_gap=3)) for p in self.planes]
        )
        alpha = np.clip(planes[3], 0, 1)
        # The filter overshoots colour and alpha alike; clipping one alone would leave a bright rim.
        planes[:3] *= alpha / np.maximum(planes[3], 1e-6)
        return np.clip(planes[:3], 0, alpha), alpha

    def rgba(self, size: Size) -> Array:
        """(H, W, 4) with encoded colour that is not multiplied by alpha."""
        colour, alpha = self.resized(size)
        return np.dstack([*to_encoded(colour / np.maximum(alpha, 1e-6)), alpha])

    def thumbnail(self, longest: int) -> Array:
        return self.rgba(limited(self.size, longest))


def _smoothed(hard: Array, fringe: int) -> Array:
    """A two-level mask without its staircase, drawn in by a fraction of a pixel."""
    soft = blur(hard, 0.9 * fringe)
    # Measured against the local peak, a thin strap or cable keeps its opacity.
    peak = np.maximum(ndimage.maximum_filter(soft, 4 * fringe + 1), 0.3)
    return ramp(soft / peak, 0.35, 0.9)
