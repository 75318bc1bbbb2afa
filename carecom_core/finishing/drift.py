"""What a model changed outside its box: colour drift, which is undone, and shadow, which is kept.

Both work on small copies of the drawn picture, `new`, and the background, `old`.
"""

import numpy as np

from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import Array, blur, ramp, size_of, spread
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
