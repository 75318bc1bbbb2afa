"""The part of a background that a model sees."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import LANCZOS, Array, resize

CONTEXT = 2.0
"""The window's side over the box's longer side, where the picture has room."""


@dataclass(frozen=True)
class Window:
    box: Box
    """Where the product goes, in the background's pixels."""
    region: Box
    """What is cut out, in the background's pixels."""
    resolution: int
    """The side of the square that the region is resized to."""

    @classmethod
    def around(cls, box: Box, picture: Size, resolution: int, context: float = CONTEXT) -> Window:
        """A square centred on `box` and slid inside the picture.

        Only a box too long for any square gets an oblong, which is stretched for the model as
        ObjectStitch's own training pictures were.
        """
        side = min(round(max(box.size) * context), *picture)
        x1, x2 = _span(box.x1, box.x2, side, picture[0])
        y1, y2 = _span(box.y1, box.y2, side, picture[1])
        return cls(box, Box(x1, y1, x2, y2), resolution)

    @property
    def size(self) -> Size:
        return self.resolution, self.resolution

    @property
    def inner_box(self) -> Box:
        return self.box.within(self.region, self.size)

    def cut(self, background: Picture) -> Array:
        return np.clip(resize(background.crop(self.region), self.size, LANCZOS), 0, 1)

    def mask(self) -> Array:
        return self.inner_box.mask(self.size)


def _span(low: int, high: int, side: int, limit: int) -> tuple[int, int]:
    length = min(max(side, round((high - low) * 1.1)), limit)
    start = min(max((low + high - length) // 2, 0), limit - length)
    return start, start + length
