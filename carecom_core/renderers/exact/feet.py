"""Where a standing product meets the ground, from the lower outline of its silhouette."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage
from skimage.morphology import local_maxima, reconstruction

from carecom_core.imaging.pixels import Array

HIGHEST_FOOT = 0.3
"""Of the height, or of the width if that is less. Anything higher is in the air."""
SHORTEST_LEG = 0.05
"""Of the height: how far a foot must reach below its neighbours."""
SHORTEST_SOLE, STEEPEST_SOLE = 0.27, 0.62
"""A straight stretch of outline lies on the ground if it has this share of the width, and at most
this slope."""
WOBBLE = 0.015
"""Of the size: how far a straight stretch may stray."""
BELLY, UNDER_THE_BELLY = 0.45, 0.75
"""The base reaches at least this far out under the widest part of this lowest share."""
LEG_STRETCH = 3.0
"""A foot's hold on the pixels above it reaches this many times as far as sideways."""


@dataclass(frozen=True)
class Feet:
    """In pixels of the silhouette."""

    bottom: Array
    """The row under each column's lowest pixel; 0 for an empty column."""
    legs: list[int]
    """The column of each separate foot, if there are several."""
    contacts: list[int]
    """Those, and the ends of any soles, from left to right."""

    @classmethod
    def of(cls, silhouette: Array) -> Feet:
        height, width = silhouette.shape
        bottom = (silhouette * np.arange(1, height + 1)[:, None]).max(axis=0)
        highest = bottom.max() - HIGHEST_FOOT * min(height, 2 * width)
        tips = [x for x in _tips(bottom, SHORTEST_LEG * height) if bottom[x] >= highest]
        soles = _sole_ends(bottom, WOBBLE * max(height, width) + 0.5, highest)
        return cls(bottom, tips if len(tips) > 1 else [], sorted({*tips, *soles}))

    @property
    def rise(self) -> float:
        """How much higher in the picture the farthest contact is than the nearest."""
        return float(np.ptp(self.bottom[self.contacts]))

    def ground_rows(self, radii: Array, foreshortening: float) -> Array:
        """For each pixel, the row of the ground straight under the middle of the solid there.

        `radii` are of the level discs that fit the silhouette, and the ground shrinks by
        `foreshortening` going into the picture.
        """
        rows, columns = np.ogrid[: len(radii), : radii.shape[1]]
        floor, half_depths = self.bottom.max(), foreshortening * radii
        rests = rows + half_depths >= floor - WOBBLE * len(radii) - 1
        belly = half_depths[int((1 - BELLY) * len(radii)) :].max()
        base_middle = floor - max(half_depths[rests].max(initial=0), UNDER_THE_BELLY * belly)
        ends = self.contacts[0], self.contacts[-1]
        line = np.interp(columns[0], ends, self.bottom[list(ends)])
        middle = min(base_middle, floor - self.rise / 2)
        body = np.broadcast_to(line + min(0, middle - line.mean()), radii.shape)
        if not self.legs:
            return body

        # Inverse-distance interpolation, from each foot to the body.
        reach = np.diff(self.legs).mean() / 2
        total, weights = body.copy(), np.ones_like(body)
        for x in self.legs:
            distance = np.hypot(columns - x, (rows - self.bottom[x]) / LEG_STRETCH)
            weight = (reach / (2 * distance + 0.5)) ** 4
            total += weight * (self.bottom[x] - 0.5)
            weights += weight
        return np.asarray(total / weights)


def _tips(bottom: Array, prominence: float) -> list[int]:
    """The middle of each part that reaches this far below its neighbours: the h-maxima."""
    outline = np.pad(bottom, 1).astype(float)
    domes = local_maxima(reconstruction(outline - prominence, outline))
    parts = ndimage.find_objects(ndimage.label(domes[1:-1])[0])
    lowest = [part.start + np.flatnonzero(bottom[part] == bottom[part].max()) for (part,) in parts]
    return [int(each[len(each) // 2]) for each in lowest] or [int(bottom.argmax())]


def _bends(outline: Array, first: int, last: int, tolerance: float) -> list[int]:
    """The column at which each straight stretch ends (Douglas and Peucker, 1973).

    scikit-image has this too, and its version takes a second to import.
    """
    chord = np.linspace(outline[first], outline[last], last - first + 1)
    slope = (chord[-1] - chord[0]) / max(1, last - first)
    distances = np.abs(outline[first : last + 1] - chord) / np.hypot(1, slope)
    if distances.max() <= tolerance:
        return [last]
    bend = first + int(distances.argmax())
    return _bends(outline, first, bend, tolerance) + _bends(outline, bend, last, tolerance)


def _sole_ends(bottom: Array, tolerance: float, highest: float) -> list[int]:
    corners = [(x, bottom[x]) for x in (0, *_bends(bottom, 0, len(bottom) - 1, tolerance))]
    ends = []
    for (x1, y1), (x2, y2) in pairwise(corners):
        is_long = x2 - x1 >= SHORTEST_SOLE * len(bottom)
        is_level = abs(y2 - y1) <= STEEPEST_SOLE * (x2 - x1)
        is_low = max(y1, y2) >= bottom.max() - 3 * tolerance and min(y1, y2) >= highest
        if is_long and is_level and is_low:
            ends += [int(x1), int(x2)]
    return ends
