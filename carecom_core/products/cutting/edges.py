"""From SAM's coarse outline to a matte: which pixels are sure, and how sharp the rest should be."""

import numpy as np
from scipy import ndimage

from carecom_core.imaging.masks import large_parts, signed_distance
from carecom_core.imaging.pixels import Array, blur, ramp, resize, size_of, spread
from carecom_core.products.cutting.matting import solve_alpha

BAND = 4
"""How far SAM's outline may be out, in the pixels that it saw."""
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


def working_matte(photo: Array, product: Array) -> Array:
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
    return _crisp(alpha, photo, inside, outside, band)


def enlarged_matte(pixels: Array, alpha: Array) -> Array:
    """A working matte at the size of `pixels`, with its edge solved again there."""
    scale = pixels.shape[1] / alpha.shape[1]
    prior = resize(alpha, size_of(pixels))
    if scale < 1.2:
        return prior
    solved = solve_alpha(pixels, prior, (prior > 0.01) & (prior < 0.99))
    return ramp(solved, 0.1, 0.9)


def _crisp(alpha: Array, photo: Array, inside: Array, outside: Array, band: float) -> Array:
    """Where the two sides' colours are alike, matting smears the edge over the band. Redraw it."""
    sides = [spread(photo, side.astype(np.float32), band) for side in (inside, outside)]
    contrast = np.abs(sides[0] - sides[1]).max(axis=2)
    smooth = blur(alpha, band / 2)
    slope = np.hypot(*np.gradient(smooth))
    drawn = ramp((smooth - 0.5) / (slope + 1e-3), -1, 1)
    trust = ramp(contrast, 0.1, 0.3)
    return trust * ramp(alpha, 0.15, 0.95) + (1 - trust) * drawn
