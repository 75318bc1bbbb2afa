"""Clear glass on a smooth backdrop: seeing through it."""

import numpy as np
from scipy import ndimage

from carecom_core.imaging.pixels import Array, blur, ramp
from carecom_core.imaging.regions import Regions
from carecom_core.products.cutting.backdrop import Backdrop

CLEAR, SOLID = 0.15, 0.45
"""Differences from the backdrop: under the first is surely glass, and over the second is not."""
SHEEN = 0.3
"""The opacity of perfectly clear glass. Without any, its shape would be lost."""
LETTERS = 6
"""A pale region that encloses this many dark marks is a label."""


def clear_share(backdrop: Backdrop, alpha: Array) -> float:
    """How much of the product lets the backdrop's colour through."""
    return float((alpha * (backdrop.difference < CLEAR)).sum() / alpha.sum())


def opacity(backdrop: Backdrop, alpha: Array) -> Array:
    """The product's own, from how far each pixel is from what lies behind it. Labels stay opaque."""
    pale = Regions((backdrop.difference < 2 * CLEAR) & (alpha > 0.5))
    labels = pale.painted(pale.marks(backdrop.difference > SOLID) >= LETTERS)
    labels = ndimage.binary_dilation(ndimage.binary_fill_holes(labels), iterations=2)
    glass = SHEEN + (1 - SHEEN) * np.clip(backdrop.difference / SOLID, 0, 1)
    return np.maximum(glass, ramp(blur(labels.astype(np.float32), 1), 0, 1))


def unmixed(photo: Array, plate: Array, alpha: Array) -> Array:
    """The colours that give `photo` when they are laid over `plate` at `alpha`."""
    return np.clip(plate + (photo - plate) / np.maximum(alpha, SHEEN)[..., None], 0, 1)
