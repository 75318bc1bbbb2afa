"""A picture in its own colour space and depth."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.metadata import Metadata
from carecom_core.imaging.pixels import Array, limited, mix, resize, size_of, thinned, to_float


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Array
    """(H, W, 3), upright: uint8, uint16, or float32 in [0, 1]."""
    alpha: Array | None = None
    """(H, W) of the same type, or None if the picture is opaque."""
    profile: bytes | None = None
    """The ICC profile; None means sRGB."""
    notes: tuple[str, ...] = ()
    """What reading had to change, for the user."""
    metadata: Metadata = Metadata()

    @property
    def size(self) -> Size:
        return size_of(self.pixels)

    @property
    def frame(self) -> Box:
        return Box(0, 0, *self.size)

    def channels(self) -> Array:
        """RGB, or RGBA if there is transparency."""
        return self.pixels if self.alpha is None else np.dstack([self.pixels, self.alpha])

    def crop(self, box: Box) -> Array:
        """Floats as a viewer shows them, with white behind any transparency."""
        return to_float(self.flattened(box))

    def flattened(self, box: Box) -> Array:
        """As `crop`, but an opaque picture keeps its depth."""
        pixels = self.pixels[box.slices]
        if self.alpha is None:
            return pixels
        return mix(1.0, to_float(pixels), to_float(self.alpha[box.slices]))

    def thumbnail(self, longest: int, box: Box | None = None) -> Array:
        """As `crop`, small and for analysis. Only the pixels that it samples are read."""
        box = box or self.frame
        alpha = None if self.alpha is None else thinned(self.alpha[box.slices], longest)
        sparse = Picture(thinned(self.pixels[box.slices], longest), alpha)
        return np.clip(resize(sparse.crop(sparse.frame), limited(box.size, longest)), 0, 1)
