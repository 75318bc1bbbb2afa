"""What SAM is asked, and what it answers."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.masks import border_of
from carecom_core.imaging.pixels import Array
from carecom_core.support.errors import UserError

GRID = 256
"""Cells along the longer side of SAM's masks."""
SOUND = 0.85
"""The quality below which a mask is not worth adding to another."""

Point = tuple[int, int]


def grid_for(size: Size) -> Size:
    scale = GRID / max(size)
    return max(2, round(size[0] * scale)), max(2, round(size[1] * scale))


def parse_point(text: str) -> Point:
    match = re.fullmatch(r"\(?\s*(\d{1,9})(?:\s*,\s*|\s+)(\d{1,9})\s*\)?", text.strip())
    if not match:
        raise UserError(f"the point {text[:40]!r} is not two whole numbers of pixels, X,Y")
    return int(match[1]), int(match[2])


@dataclass(frozen=True)
class Prompt:
    """A box around a thing, and points that are on it or not."""

    box: Box | None = None
    keep: tuple[Point, ...] = ()
    drop: tuple[Point, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.box or self.points)

    @property
    def points(self) -> tuple[Point, ...]:
        return self.keep + self.drop

    def inside(self, size: Size) -> Prompt:
        """This prompt, which must lie in a picture of `size`."""
        for x, y in self.points:
            if not (0 <= x < size[0] and 0 <= y < size[1]):
                raise UserError(f"the point {x},{y} is outside the {size[0]} x {size[1]} picture")
        return Prompt(self.box and self.box.inside(size), self.keep, self.drop)

    def within(self, outer: Box, size: Size) -> Prompt:
        """As `Box.within`. Points outside `outer` are left out."""

        def moved(points: Sequence[Point]) -> tuple[Point, ...]:
            return tuple(
                ((x - outer.x1) * size[0] // outer.width, (y - outer.y1) * size[1] // outer.height)
                for x, y in points
                if outer.x1 <= x < outer.x2 and outer.y1 <= y < outer.y2
            )

        box = self.box and self.box.within(outer, size).grown(0, size)
        return Prompt(box, moved(self.keep), moved(self.drop))


@dataclass(frozen=True, eq=False)
class Masks:
    logits: Array
    """(N, H, W), positive on the thing."""
    predicted_iou: Array

    @classmethod
    def joined(cls, parts: Sequence[Masks]) -> Masks:
        logits = np.concatenate([part.logits for part in parts])
        return cls(logits, np.concatenate([part.predicted_iou for part in parts]))

    @cached_property
    def selected(self) -> Array:
        return self.logits > 0

    @cached_property
    def quality(self) -> Array:
        """SAM's own estimate, times its stability score: how little the threshold matters."""
        stability = overlap(self.logits > 1, self.logits > -1)
        return np.minimum(self.predicted_iou, 1) * stability

    @cached_property
    def areas(self) -> Array:
        return self.selected.sum(axis=(1, 2))

    @cached_property
    def on_border(self) -> Array:
        """The share of the picture's border that each mask covers."""
        return np.array([border_of(selected, 2).mean() for selected in self.selected])

    def total(self, values: Array) -> Array:
        """The sum of an (H, W) map under each mask."""
        return np.einsum("nhw,hw->n", self.selected, values.astype(np.float32))


Ask = Callable[[Sequence[Prompt]], Masks]


def overlap(first: Array, second: Array) -> Array:
    """Intersection over union, along the last two axes."""
    return (first & second).sum(axis=(-2, -1)) / np.maximum((first | second).sum(axis=(-2, -1)), 1)
