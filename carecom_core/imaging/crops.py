"""Other shapes and sizes of a finished picture, each with the product whole and well placed."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import LANCZOS, Array, resize, to_depth
from carecom_core.support.errors import UserError
from carecom_core.support.limits import MAX_PIXELS

SUBJECT_AT = 0.5, 0.55
"""Where the product's centre is best, across and down. A little low, it looks grounded."""
_CROP = re.compile(r"(\d{1,5})\s*([:x\u00d7])\s*(\d{1,5})", re.IGNORECASE)


@dataclass(frozen=True)
class Crop:
    width: int
    height: int
    in_pixels: bool
    """Else the two are only proportions, and no pixel is resampled."""

    @classmethod
    def parse(cls, text: str) -> Crop:
        match = _CROP.fullmatch(text.strip())
        if not (match and int(match[1]) and int(match[3])):
            raise UserError(f"the crop {text[:40]!r} is not a shape as 4:5, or a size as 1080x1350")
        crop = cls(int(match[1]), int(match[3]), match[2] != ":")
        if crop.in_pixels and min(crop.width, crop.height) < 32:
            raise UserError(f"the crop {text!r} is very small; for a shape, write it with a colon")
        if crop.in_pixels and crop.width * crop.height > MAX_PIXELS:
            raise UserError(f"the crop {text!r} is over the limit of {MAX_PIXELS:,} pixels")
        return crop

    def __str__(self) -> str:
        return f"{self.width}{'x' if self.in_pixels else ':'}{self.height}"

    @property
    def name(self) -> str:
        """For a file."""
        return str(self).replace(":", "-")

    def window(self, frame: Size, subject: Box) -> Box:
        """The largest of this shape that the picture holds."""
        size = Box(0, 0, *frame).fitted(self.width / self.height).size
        if subject.width > size[0] or subject.height > size[1]:
            raise UserError(f"the product is too large for a {self} crop; make it smaller")
        corner = []
        for axis, (low, high) in enumerate([subject.corners[::2], subject.corners[1::2]]):
            room = size[axis] - (high - low)
            start = low - round(room * SUBJECT_AT[axis])
            corner.append(min(max(start, 0), frame[axis] - size[axis]))
        return Box(0, 0, *size).moved(*corner)

    def of(self, picture: Picture, subject: Box) -> Picture:
        window = self.window(picture.size, subject)

        def cut(plane: Array) -> Array:
            part = plane[window.slices]
            if not self.in_pixels:
                return part
            return to_depth(resize(part, (self.width, self.height), LANCZOS).clip(0, 1), part.dtype)

        alpha = None if picture.alpha is None else cut(picture.alpha)
        return replace(picture, pixels=cut(picture.pixels), alpha=alpha)


def parse_crops(texts: Iterable[str]) -> list[Crop]:
    """Each text may hold several, between commas or spaces."""
    tight = (re.sub(r"\s*([:xX\u00d7])\s*", r"\1", text) for text in texts)
    words = [word for text in tight for word in re.split(r"[,;\s]+", text) if word]
    return list(dict.fromkeys(map(Crop.parse, words)))
