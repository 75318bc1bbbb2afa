"""From SAM's coarse outline to a matte: which pixels are sure, and how sharp the rest should be."""

import numpy as np
from scipy import ndimage

from carecom_core.imaging.masks import large_parts, signed_distance
from carecom_core.imaging.pixels import Array, blur, mix, ramp, resize, size_of, spread
from carecom_core.products.cutting.matting import solve_alpha

BAND = 4
"""How far SAM's outline may be out, in the pixels that it saw."""
TRUSTED_CONTRAST = 0.1, 0.3
"""Matting is not believed below the first, and is wholly believed above the second."""
SPECK, PINHOLE = 0.004, 0.002
"""As shares of the product: smaller islands, and smaller holes that SAM is unsure of, are noise."""


def tidy(logits: Array) -> Array:
    """Without speckle."""
    logits = blur(logits, 0.6)
    product = large_parts(logits > 0, SPECK)
    holes, count = ndimage.label(~product)
    deepest = np.asarray(ndimage.minimum(logits, holes, np.arange(count + 1)))
    pinholes = (np.bincount(holes.ravel()) < PINHOLE * product.sum()) & (deepest > -2)
    return np.where(product | pinholes[holes], np.abs(logits), -np.abs(logits))


def working_matte(photo: Array, product: Array, *, busy: bool) -> Array:
    """At the size of `photo`, which SAM saw at 1024 pixels."""
    band = max(2.5, BAND * max(product.shape) / 1024)
    distance = signed_distance(product)

    # Where a part or a gap is narrower than the band, its middle is still sure.
    inside = distance > np.minimum(band, 0.6 * ndimage.maximum_filter(distance, 5))
    outside = distance < np.maximum(-band, 0.6 * ndimage.minimum_filter(distance, 5))
    inside &= (distance > band) | (distance >= ndimage.maximum_filter(distance, 3))
    outside &= (distance < -band) | (distance <= ndimage.minimum_filter(distance, 3))
    unknown = ~(inside | outside)
    prior = np.where(unknown, ramp(blur(distance, band / 2), -1.5, 1.5), inside).astype(np.float32)
    alpha = solve_alpha(photo, prior, unknown)
    # On a smooth backdrop the faintest edge is the product's. Among other things, it is texture.
    guide = blur(product.astype(np.float32), band) if busy else blur(alpha, band / 2)
    return _crisp(alpha, guide, _contrast(photo, inside, outside, band))


def enlarged_matte(pixels: Array, alpha: Array) -> Array:
    """A working matte at the size of `pixels`, with its edge solved again there."""
    scale = pixels.shape[1] / alpha.shape[1]
    prior = resize(alpha, size_of(pixels))
    if scale < 1.2:
        return prior
    solved = solve_alpha(pixels, prior, (prior > 0.01) & (prior < 0.99))
    return ramp(solved, 0.1, 0.9)


def _contrast(photo: Array, inside: Array, outside: Array, band: float) -> Array:
    """How far apart the colours on the outline's two sides are."""
    first, second = (spread(photo, side.astype(np.float32), band) for side in (inside, outside))
    return np.abs(first - second).max(axis=2)


def _crisp(alpha: Array, guide: Array, contrast: Array) -> Array:
    """Without contrast, matting smears the edge. There it is drawn along `guide`'s half level."""
    slope = np.hypot(*np.gradient(guide))
    drawn = ramp((guide - 0.5) / (slope + 1e-3), -1, 1)
    return mix(drawn, ramp(alpha, 0.15, 0.95), ramp(contrast, *TRUSTED_CONTRAST))
