"""What to keep of the surround: the product's effects on it, without the model's repainting.

How much a model repaints is measured in each picture, where there is no product. A change that is
larger than that is kept, so a picture whose surround was left alone keeps everything.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carecom_core.finishing.register import dot
from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import Array, blur, luminance, mix, ramp, resize, size_of, spread
from carecom_core.imaging.regions import Regions
from carecom_core.products.product import Product

LIFT = 0.02
"""Added before taking ratios, which near black would be noise."""
FINE, BROAD = 1.2, 4.0
"""The two scales, in working pixels, at which shading is read."""
LEAST_ERROR = 1 / 255
"""Rounding alone stays under this."""
QUIET = 30
"""The percentile of the error that shows the repainting. Above it may be missed product."""
OUTLIER = 5.5
"""An error of this many times the quiet one is more than repainting."""
LARGEST_ERROR = 0.3
"""No repainting excuses more than this."""
FINE_SHARE, BROAD_SHARE = 0.6, 0.25
"""How much of the repainting's error is left in the shading at each scale."""
SIGNIFICANT, CERTAIN = (0.5, 1.5), 3
"""In units of that error: the range over which shading fades in, and a shadow's least depth."""
SHADE = 0.03, 0.15
IN_SHADE = 0.5
"""Over that range of darkness the tolerance falls by this share: a shadow has detail of its own."""
CLEAR = 0.9
"""The share of a working pixel that must be free of product for it to show the surround."""
LEAST_CONTRAST = 0.01
LEAST_SAMPLES = 150
RING = 0.1
"""The width of the band around the box in which the error outside is measured, as a share."""
LARGEST_TINT = 0.1
LEAST_EDGE = 0.15
"""The share of the box's edge on which a tint must show."""
STEP = 3
"""Working pixels to each side of the box's edge, between which a step is measured."""
GAP = 3
"""Working pixels across which an effect counts as joined to the product."""


@dataclass(frozen=True)
class Surround:
    """Small arrays. The surround is the background times `gain`, or the drawing where `kept`."""

    gain: Array
    kept: Array


def box_tint(new: Array, old: Array, box: Box, product: Product) -> Array:
    """The colour that a model added to the whole box, seen as a step across the box's edge.

    A shadow crosses that edge without a step. A pale product makes one, so the edge is read only
    where no view would reach it. The foot is left out, because a contact shadow ends there.
    """
    change, steps = new - old, [np.zeros((0, 3), np.float32)]
    reached = np.max([resize(view.swatch[..., 3], box.size) for view in product.views], axis=0)
    change[box.slices][reached > 1 - CLEAR] = np.inf
    top = change[:, box.x1 : box.x2]
    sides = change[box.y1 : box.y2 - box.height // 4].swapaxes(0, 1)
    for lines, edge, inward in ((top, box.y1, 1), (sides, box.x1, 1), (sides, box.x2 - 1, -1)):
        inside, outside = edge + inward * (STEP - 1), edge - inward * STEP
        if 0 <= inside < len(lines) and 0 <= outside < len(lines):
            steps.append(lines[inside] - lines[outside])
    step = np.concatenate(steps)
    mild = step[np.abs(step).max(axis=1, initial=0) < LARGEST_TINT]
    if len(mild) <= LEAST_EDGE * len(step):
        return np.zeros(3, np.float32)
    tint = np.median(mild, axis=0)
    scatter = np.median(np.abs(mild - tint))
    return tint * (np.abs(tint).max() > max(LEAST_ERROR, scatter))


def read_surround(
    drawn: Array, original: Array, covered: Array, new: Array, old: Array, box: Box
) -> Surround:
    """`covered` is true on the product. `new`, `old` and `box` are at the working size."""
    uncovered = (1 - resize(covered, size_of(new))).clip(0)
    free = uncovered > CLEAR
    fine, broad = (_gain(new, old, free, sigma) for sigma in (FINE, BROAD))
    error = _error(drawn, original, fine, covered)
    tolerance = _tolerance(error, old, free, box)
    gain = _shading(fine, broad, old, tolerance)

    dropped = (fine - gain) * old
    darkness = 1 - luminance(gain)
    tolerance = np.maximum(tolerance * (1 - IN_SHADE * ramp(darkness, *SHADE)), LEAST_ERROR)
    excess = np.sqrt(error**2 + uncovered * dot(dropped, dropped) / 3) / tolerance
    shaded = darkness > SHADE[0]
    in_box = box.mask(size_of(new)) > 0
    effects = _joined_to(~free | (in_box | shaded) & (excess > 1), excess > 1)
    kept = ramp(ndimage.maximum_filter(excess * effects, 3), 1, 1.5)
    return Surround(gain, kept.astype(np.float32))


def _gain(new: Array, old: Array, free: Array, sigma: float) -> Array:
    """The local ratio of the two pictures where they show no product."""
    weight = free.astype(np.float32)
    return (spread(new, weight, sigma) + LIFT) / (spread(old, weight, sigma) + LIFT)


def _error(drawn: Array, original: Array, gain: Array, covered: Array) -> Array:
    """The root mean square of what `gain` leaves unexplained, so that a thin line still counts."""
    rest = drawn - original * resize(gain, size_of(drawn))
    return np.sqrt(resize(dot(rest, rest) * ~covered / 3, size_of(gain)))


def _tolerance(error: Array, old: Array, free: Array, box: Box) -> Array:
    """The largest error that repainting explains at each pixel."""
    size, tone = size_of(old), luminance(old)
    contrast = ndimage.maximum_filter(tone, 5) - ndimage.minimum_filter(tone, 5)
    clear = ndimage.binary_erosion(free, iterations=2, border_value=1)
    inside = box.grown(1, size).mask(size) > 0
    ring = (box.grown(int(RING * max(box.size)) + 1, size).mask(size) > 0) & ~inside
    around, within = (_repainting(error, contrast, clear & zone) for zone in (ring, inside))
    quiet = np.where(inside, np.maximum(around, within), around)
    return np.clip(OUTLIER * quiet, LEAST_ERROR, LARGEST_ERROR)


def _repainting(error: Array, contrast: Array, samples: Array) -> Array:
    """The quiet error at each pixel: a line in the background's contrast, through two groups.

    An error that rounding could explain gives the line no slope, which strong edges would magnify.
    """
    if samples.sum() < LEAST_SAMPLES:
        return np.zeros_like(error)
    errors, contrasts = error[samples], contrast[samples]
    order = np.argsort(contrasts)
    plain, busy = order[: len(order) // 2], order[-len(order) // 4 :]
    low, high = (np.percentile(errors[group], QUIET) for group in (plain, busy))
    start, end = (np.percentile(contrasts[group], QUIET) for group in (plain, busy))
    rise = max(0.0, high - low) * ramp(high, LEAST_ERROR / 2, LEAST_ERROR)
    along = np.maximum(contrast - start, 0) / (end - start + LEAST_CONTRAST)
    return (low + rise * along).astype(np.float32)


def _shading(fine: Array, broad: Array, old: Array, tolerance: Array) -> Array:
    """The gain of the shadows: each of two bands is shrunk to nothing where it may be noise."""
    fine_noise = np.maximum(FINE_SHARE * tolerance, LEAST_ERROR / 2)
    edges = np.abs((fine - broad) * old).max(axis=2) / fine_noise
    gain = mix(broad, fine, ramp(edges, *SIGNIFICANT))

    broad_noise = np.maximum(BROAD_SHARE * blur(tolerance, BROAD), LEAST_ERROR / 2)
    depth = luminance((1 - gain) * old) / broad_noise
    patches = Regions(depth > SIGNIFICANT[0])
    shadows = patches.painted(patches.maximum(depth) > CERTAIN)
    return np.minimum(mix(1.0, gain, shadows * ramp(depth, *SIGNIFICANT)), 1)


def _joined_to(anchor: Array, selected: Array) -> Array:
    """The parts of `selected` that touch `anchor`, or nearly."""
    parts = Regions(ndimage.binary_dilation(selected | anchor, iterations=GAP))
    return selected & parts.painted(parts.total(anchor) > 0)
