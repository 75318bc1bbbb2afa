"""The part of a background that a model sees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import LANCZOS, Array, resize

CONTEXT = 2.0
"""The window's side over the box's longer side, where the picture has room."""
UNSEEN_STRETCH = 1.01


@dataclass(frozen=True)
class Window:
    box: Box
    """Where the product goes, in the background's pixels."""
    region: Box
    """What is cut out, in the background's pixels."""
    size: Size
    """What the region is resized to."""

    @classmethod
    def around(cls, box: Box, picture: Size, resolution: int, context: float = CONTEXT) -> Window:
        """A square centred on `box` and slid inside the picture.

        Only a box too long for any square gets an oblong, which is stretched for the model as
        ObjectStitch's own training pictures were.
        """
        side = min(round(max(box.size) * context), *picture)
        x1, x2 = _span(box.x1, box.x2, side, picture[0])
        y1, y2 = _span(box.y1, box.y2, side, picture[1])
        return cls(box, Box(x1, y1, x2, y2), (resolution, resolution))

    @classmethod
    def holding(cls, box: Box, wanted: Box, picture: Size, sizes: Sequence[Size]) -> Window:
        """The smallest region that holds `wanted` and has the shape of one of the sizes.

        If the picture has no room for any, the one that is least stretched.
        """

        def shaped(size: Size) -> Window:
            scale = max(wanted.width / size[0], wanted.height / size[1])
            x1, x2 = _centred(wanted.x1, wanted.x2, round(size[0] * scale), picture[0])
            y1, y2 = _centred(wanted.y1, wanted.y2, round(size[1] * scale), picture[1])
            return cls(box, Box(x1, y1, x2, y2), size)

        def cost(window: Window) -> tuple[float, int]:
            return max(stretch(window.region.size, window.size), UNSEEN_STRETCH), window.region.area

        return min(map(shaped, sizes), key=cost)

    @property
    def inner_box(self) -> Box:
        return self.box.within(self.region, self.size)

    def cut(self, background: Picture) -> Array:
        return np.clip(resize(background.crop(self.region), self.size, LANCZOS), 0, 1)

    def mask(self) -> Array:
        return self.inner_box.mask(self.size)


def stretch(first: Size, second: Size) -> float:
    """How far two shapes differ: 1 if they are alike."""
    ratio = first[0] * second[1] / (first[1] * second[0])
    return max(ratio, 1 / ratio)


def _span(low: int, high: int, side: int, limit: int) -> tuple[int, int]:
    return _centred(low, high, max(side, round((high - low) * 1.1)), limit)


def _centred(low: int, high: int, length: int, limit: int) -> tuple[int, int]:
    length = min(length, limit)
    start = min(max((low + high - length) // 2, 0), limit - length)
    return start, start + length
