"""The one box type."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from carecom_core.support.errors import UserError

Size = tuple[int, int]
"""Width, then height."""

OVERSHOOT = 2
"""Pixels by which a box may pass the picture's edge, as boxes rounded by other tools do."""

_NUMBER = r"(-?\d{1,9}(?:\.\d{1,20})?)"
_CORNERS = re.compile(r"[(\[]?\s*" + r"(?:\s*[,;]\s*|\s+)".join([_NUMBER] * 4) + r"\s*[)\]]?")


@dataclass(frozen=True)
class Box:
    """Pixels of the upright picture; right and bottom are exclusive."""

    x1: int
    y1: int
    x2: int
    y2: int

    def __post_init__(self) -> None:
        if self.x2 <= self.x1 or self.y2 <= self.y1:
            raise UserError(f"the box {self} is empty: X2 must exceed X1, and Y2 must exceed Y1")

    def __str__(self) -> str:
        return ",".join(map(str, self.corners))

    @classmethod
    def parse(cls, text: str) -> Box:
        match = _CORNERS.fullmatch(text.strip())
        if not match:
            raise UserError(f"the box {text[:60]!r} is not four numbers of pixels, X1,Y1,X2,Y2")
        return cls.rounded([float(number) for number in match.groups()])

    @classmethod
    def rounded(cls, corners: Sequence[float]) -> Box:
        if max(corners) <= 1:
            raise UserError(
                f"the box {','.join(f'{corner:g}' for corner in corners)} looks like fractions "
                "of the picture; give it in pixels"
            )
        return cls(*map(round, corners))

    @classmethod
    def around(cls, selected: NDArray[np.bool_]) -> Box:
        """The bounds of a mask's true pixels."""
        rows, columns = np.flatnonzero(selected.any(1)), np.flatnonzero(selected.any(0))
        if not rows.size:
            raise UserError("the mask is empty")
        return cls(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)

    @classmethod
    def of_shares(cls, shares: Sequence[float], size: Size) -> Box:
        """From corners that are fractions of `size`. It is at least a pixel each way."""
        x1, y1, x2, y2 = (round(share * side) for share, side in zip(shares, size * 2, strict=True))
        x1, y1 = min(x1, size[0] - 1), min(y1, size[1] - 1)
        return cls(x1, y1, max(x2, x1 + 1), max(y2, y1 + 1))

    @property
    def corners(self) -> tuple[int, int, int, int]:
        return self.x1, self.y1, self.x2, self.y2

    @property
    def width(self) -> int:
        return self.x2 - self.x1

    @property
    def height(self) -> int:
        return self.y2 - self.y1

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y1, self.y2), slice(self.x1, self.x2)

    def overlap(self, other: Box) -> float:
        """Intersection over union."""
        across = max(0, min(self.x2, other.x2) - max(self.x1, other.x1))
        down = max(0, min(self.y2, other.y2) - max(self.y1, other.y1))
        return across * down / (self.area + other.area - across * down)

    def inside(self, size: Size) -> Box:
        """This box, which must lie in a picture of `size`."""
        width, height = size
        excess = max(-self.x1, -self.y1, self.x2 - width, self.y2 - height)
        if excess > OVERSHOOT or self.x1 >= width or self.y1 >= height or min(self.x2, self.y2) < 1:
            raise UserError(f"the box {self} reaches outside the {width} x {height} picture")
        return self.grown(0, size)

    def grown(self, margin: int, size: Size) -> Box:
        """Larger by `margin` on every side, as far as a picture of `size` allows."""
        return Box(
            max(self.x1 - margin, 0),
            max(self.y1 - margin, 0),
            min(self.x2 + margin, size[0]),
            min(self.y2 + margin, size[1]),
        )

    def joined(self, other: Box) -> Box:
        """The smallest box that holds both."""
        lows = min(self.x1, other.x1), min(self.y1, other.y1)
        return Box(*lows, max(self.x2, other.x2), max(self.y2, other.y2))

    def common(self, other: Box) -> Box | None:
        """What lies in both, if anything does."""
        x1, y1 = max(self.x1, other.x1), max(self.y1, other.y1)
        x2, y2 = min(self.x2, other.x2), min(self.y2, other.y2)
        return Box(x1, y1, x2, y2) if x1 < x2 and y1 < y2 else None

    def moved(self, across: int, down: int) -> Box:
        return Box(self.x1 + across, self.y1 + down, self.x2 + across, self.y2 + down)

    def fitted(self, aspect: float) -> Box:
        """The largest box of `aspect` (width over height) inside, standing on the bottom edge."""
        width = max(1, min(self.width, round(self.height * aspect)))
        height = max(1, min(self.height, round(self.width / aspect)))
        left = self.x1 + (self.width - width) // 2
        return Box(left, self.y2 - height, left + width, self.y2)

    def within(self, outer: Box, size: Size | None = None) -> Box:
        """This box in the pixels of `outer`, once that is cut out and resized to `size`."""
        corners = self.moved(-outer.x1, -outer.y1).corners
        shares = [corner / side for corner, side in zip(corners, outer.size * 2, strict=True)]
        return Box.of_shares(shares, size or outer.size)

    def placed(self, array: NDArray[Any], size: Size) -> NDArray[Any]:
        """Zeros of `size` with `array`, which has this box's size, at this box."""
        canvas = np.zeros((size[1], size[0], *array.shape[2:]), array.dtype)
        canvas[self.slices] = array
        return canvas

    def mask(self, size: Size) -> NDArray[np.float32]:
        return self.placed(np.ones((self.height, self.width), np.float32), size)
