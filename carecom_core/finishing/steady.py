"""Undoing the shift and zoom with which edit models return a picture.

The affine motion is found by Lucas-Kanade alignment of local contrast, from coarse to fine.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from carecom_core.finishing.register import fit_warp, warped
from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.pixels import BICUBIC, Array, luminance, resize, size_of, spread

LEVELS = (24, 6), (48, 5), (96, 2), (192, 2)
"""The side of each square in the pyramid, and its Gauss-Newton rounds."""
MARGIN = 8
"""Around the box, in pixels of the finest square: what is in the box has moved too."""
RIGID = 1e6
"""A cost of bending that leaves only the affine terms."""
DETAIL = 0.8, 3.0
"""The band that is aligned, in pixels of each square."""
FLAT = 0.004
"""Detail that is weaker than this is not raised to unit strength."""
BLANK = 0.05
"""Added to the patterns' energy, so that two blank pictures agree."""
LOST = 0.5
"""The largest mismatch of two pictures of one background. Unrelated ones reach 1."""
STILL = 0.5
"""Pixels. In a picture that is kept as drawn, less is not worth the softness of resampling."""
CERTAIN = 0.5
"""Nor is a motion that explains less of the mismatch than this: it may be the VAE's noise."""
MOST_SHIFT, MOST_ZOOM = 16, 0.03
"""In pixels of the drawn window, and as a share. More is undone too, and flagged."""
SLACK = 1.1
"""So that a motion just at a limit is not flagged for an error of measurement."""

AFFINE = Image.Transform.AFFINE
REDRAWN = Flag("drift", "the model redrew or moved the whole background; check the product's place")


@dataclass(frozen=True)
class Motion:
    warp: Array
    """As `fit_warp` gives it. It is in shares of the window, and so holds at any size."""
    is_lost: bool = False
    """Whether the backgrounds are too unlike for any motion to be found."""
    explains: float = 0
    """The share of their mismatch that undoing it removes."""

    @classmethod
    def between(cls, shown: Array, drawn: Array, box: Box, box_weight: float = 0) -> "Motion":
        """Of two pictures of one size. `box` holds what was meant to change, and counts less."""
        size, finest = size_of(drawn), (LEVELS[-1][0],) * 2
        tones = [resize(luminance(each), finest) for each in (shown, drawn)]
        changed = box.within(Box(0, 0, *size), finest).grown(MARGIN, finest).mask(finest)
        warp = np.zeros((6, 2), np.float32)
        for side, rounds in LEVELS:
            weight = np.where(resize(changed, (side, side)) > 0, box_weight, 1).astype(np.float32)
            target, source = (_pattern(tone, weight) for tone in tones)
            warp = fit_warp(target, source, warp, rounds, RIGID)
        before, after = _mismatch(target, source), _mismatch(target, warped(source, warp))
        if after > LOST:
            return cls(np.zeros_like(warp), is_lost=True)
        return cls(warp, explains=1 - after / (before + 1e-9))

    def steps(self, size: Size) -> Array:
        """(2, 3): times (x, y, 1), how far the drawing moved that point of the window."""
        # A warp's terms are 1, x and y from -1 to 1, and it steps down and then across.
        constant, per_x, per_y = self.warp[:3, ::-1].astype(float) * size
        return np.column_stack([2 * per_x / size[0], 2 * per_y / size[1], constant - per_x - per_y])

    def largest_step(self, size: Size) -> float:
        corners = [(x, y, 1) for x in (0, size[0]) for y in (0, size[1])]
        return float(np.abs(corners @ self.steps(size).T).max())

    def flags(self, size: Size) -> tuple[Flag, ...]:
        if self.is_lost:
            return (REDRAWN,)
        steps = self.steps(size)
        shift = np.abs(steps @ (size[0] / 2, size[1] / 2, 1)).max()
        zoom = np.abs(steps[:, :2]).max()
        if shift <= SLACK * MOST_SHIFT and zoom <= SLACK * MOST_ZOOM:
            return ()
        moved = f"the model moved the picture by {shift:.0f} px and zoomed it by {zoom:.0%}"
        return (Flag("drift", f"{moved}; that was undone, but check the product's edges"),)

    def undone(self, drawn: Array, shown: Array) -> Array:
        """`drawn`, moved back. What had left the frame comes from `shown`."""
        size = size_of(drawn)
        matrix = (np.eye(2, 3) + self.steps(size)).ravel().tolist()

        def back(plane: Array) -> Array:
            image = Image.fromarray(plane)
            return np.asarray(image.transform(size, AFFINE, matrix, BICUBIC, fillcolor=np.nan))

        moved = np.dstack([back(plane) for plane in np.moveaxis(drawn, 2, 0)])
        return np.where(np.isnan(moved), shown, moved)


def _pattern(tone: Array, weight: Array) -> Array:
    """Local contrast, which a change of colour leaves alone, and last a weight for each pixel."""
    tone = resize(tone, size_of(weight))
    usable = (weight > 0).astype(np.float32)
    detail = spread(tone, usable, DETAIL[0]) - spread(tone, usable, DETAIL[1])
    contrast = detail / np.sqrt(spread(detail**2, usable, 2 * DETAIL[1]) + FLAT**2)
    # Beside the frame or a hole, the blurs see differently in each picture.
    inside = ndimage.minimum_filter(usable, 5, mode="constant")
    return np.dstack([contrast, np.sqrt(weight) * inside]).astype(np.float32)


def _mismatch(first: Array, second: Array) -> float:
    weight = first[..., 1] * second[..., 1]
    difference = (first[..., 0] - second[..., 0]) ** 2
    energy = first[..., 0] ** 2 + second[..., 0] ** 2 + BLANK
    return float((weight * difference).sum() / ((weight * energy).sum() + 1))


def steadied(drawn: Array, shown: Array, box: Box) -> tuple[Array, tuple[Flag, ...]]:
    """`drawn` without its motion, where a model has put something new in `box`."""
    motion, size = Motion.between(shown, drawn, box), size_of(drawn)
    is_still = motion.largest_step(size) < STILL or motion.explains < CERTAIN
    return drawn if is_still else motion.undone(drawn, shown), motion.flags(size)
