"""What a model changed outside its box: colour drift, which is undone, and shadow, which is kept.

Both work on small copies of the drawn picture, `new`, and the background, `old`.
"""

from dataclasses import dataclass

import numpy as np

from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import Array, blur, limited, ramp, resize, size_of, spread
from carecom_core.imaging.regions import Regions

LEAST_OUTSIDE = 0.02
"""The share of the picture that must lie outside the box for drift to be measured."""
DRIFT_REACH = 0.1
"""Drift varies over this share of the picture, or more."""
LARGEST_DRIFT = 0.03
"""How far local drift can be from the overall drift."""
OUTLIER = 5
"""A change of this many times the median change is something that the model drew."""
FAINTEST = 2 / 255
"""A smaller change is never taken for a shadow."""
CAST_SIZE, CAST_ROUNDS = 64, 4
"""A cast is read from pictures so small that a blur has taken none of their contrast."""
CAST_RIDGE = 1e-6, 2e-4
"""On the gain and the offset. A plain background cannot tell them apart, and a gain is likelier."""
CLIPPED = 0.99
GAINS = 0.5, 2.0
WIDEST_GAP = 0.5
"""How far from the box a shadow may begin, as a share of the box's longer side."""


def drift_of(new: Array, old: Array, box: Box) -> Array:
    """The smooth colour shift of a VAE round trip. A right picture has none."""
    size, change = size_of(new), new - old
    outside = box.grown(1, size).mask(size) == 0
    if outside.mean() < LEAST_OUTSIDE:
        return np.zeros_like(change)
    overall = np.median(change[outside], axis=0)
    deviation = np.abs(change - overall).max(axis=2)
    limit = min(LARGEST_DRIFT, OUTLIER * float(np.median(deviation[outside])))
    steady = (outside & (deviation <= limit)).astype(np.float32)
    sigma = DRIFT_REACH * max(size)
    support = ramp(blur(steady, sigma), 0, 0.2)
    return overall + spread(change - overall, steady, sigma) * support[..., None]


@dataclass(frozen=True)
class Cast:
    """A change of colour over the whole picture: a gain and an offset for each channel."""

    gain: Array
    offset: Array

    @classmethod
    def between(cls, old: Array, new: Array, box: Box) -> "Cast":
        """Read outside `box`, by iteratively reweighted least squares: a new shadow does not count."""
        small = limited(size_of(new), CAST_SIZE)
        outside = box.within(Box(0, 0, *size_of(new)), small).grown(1, small).mask(small) == 0
        if outside.mean() < LEAST_OUTSIDE:
            return cls(np.ones(3, np.float32), np.zeros(3, np.float32))
        before, after = (resize(each, small)[outside] for each in (old, new))
        change, unclipped = after - before, np.abs(after - 0.5) < CLIPPED - 0.5
        design = np.stack([before, np.ones_like(before)], axis=-1)
        ridge = len(change) * np.diag(CAST_RIDGE)
        error = change - np.median(change, axis=0)
        for _ in range(CAST_ROUNDS):
            distance = np.abs(error).max(axis=1, keepdims=True)
            usual = 2 * np.median(distance) + FAINTEST / 4
            weight = unclipped / (1 + (distance / usual) ** 2) ** 2  # Geman and McClure's.
            normal = np.einsum("nc,nci,ncj->cij", weight, design, design) + ridge
            moment = np.einsum("nc,nci,nc->ci", weight, design, change)
            fit = np.linalg.solve(normal, moment[..., None])[..., 0]
            error = change - (design * fit).sum(axis=-1)
        slope, offset = fit.T.astype(np.float32)
        return cls((1 + slope).clip(*GAINS), offset)

    def undone(self, new: Array, old: Array) -> Array:
        """Where the cast drove a channel to white, `old` tells what was lost."""
        restored = (new - self.offset) / self.gain
        return np.where(new < CLIPPED, restored, np.maximum(restored, old))


def reach_of(new: Array, old: Array, box: Box) -> Box | None:
    """The bounds of the changes that begin at or near `box`, if there are any."""
    size = size_of(new)
    change = np.abs(blur(new - old, 1.0)).max(axis=2)
    outside = box.mask(size) == 0
    if not outside.any():
        return None
    changes = Regions(change > max(FAINTEST, OUTLIER * float(np.median(change[outside]))))
    near = box.grown(int(WIDEST_GAP * max(box.size)), size).mask(size)
    reached = changes.painted(changes.total(near) > 0)
    return Box.around(reached) if reached.any() else None
