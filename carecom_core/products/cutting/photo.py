"""A view that has no matte yet, and the matte that it gets."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, to_depth
from carecom_core.products.cutting.prompts import Prompt
from carecom_core.products.product import View
from carecom_core.support.errors import UserError

SMALLEST = 16
COMPANION_SIZE = 560
MOST_COMPANIONS = 4


@dataclass(frozen=True, eq=False)
class Photo:
    picture: Picture
    name: str
    """For messages."""
    companions: tuple[Array, ...] = ()
    """Small copies of the product's other views, which tell it from other things in the photo."""
    hint: Prompt = Prompt()
    """What the user says, in the picture's pixels."""

    def __post_init__(self) -> None:
        width, height = self.picture.size
        if min(width, height) < SMALLEST:
            raise UserError(f"is {width} x {height} pixels, too small to hold a product")

    @classmethod
    def hinted(cls, picture: Picture, name: str, hint: Prompt) -> Photo:
        """The picture as a viewer shows it, to be cut out afresh."""
        shown = to_depth(picture.crop(picture.frame), picture.pixels.dtype)
        return cls(replace(picture, pixels=shown, alpha=None), name, hint=hint.inside(picture.size))


@dataclass(frozen=True, eq=False)
class Matte:
    alpha: Array
    """(H, W) uint8."""
    colours: Array
    """The photo, with the product's own colour wherever it is partly transparent."""
    doubts: tuple[str, ...] = ()


def accompanied(
    source: View | Photo, index: int, count: int, companion: Callable[[int], Array | None]
) -> View | Photo:
    """View `index` of `count`. A photo gets the next few views as its companions."""
    if isinstance(source, View):
        return source
    others = [
        companion((index + step) % count) for step in range(1, min(count, MOST_COMPANIONS + 1))
    ]
    return replace(source, companions=tuple(each for each in others if each is not None))


def as_companion(source: View | Photo) -> Array:
    """Where the matte is known, the product is shown alone."""
    picture = source.picture if isinstance(source, Photo) else source.picture()
    return to_depth(picture.thumbnail(COMPANION_SIZE), np.uint8)
