"""Which pixels of a box are the product that a model drew there.

Evidence is summed as log odds, and a watershed settles the unsure pixels. Everything works on
small copies of the drawn picture, `new`, and the background, `old`.
"""

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from carecom_core.finishing.register import dot
from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.masks import large_parts
from carecom_core.imaging.palette import opaque_colours
from carecom_core.imaging.pixels import Array, blur, ramp, resize, size_of
from carecom_core.imaging.regions import Regions
from carecom_core.products.product import Product

LEAST_COVER = 0.03
"""Less of the box than this is not a product."""
OVERHANG = 0.04
"""How far a product may pass its box, as a share of the box's longer side."""

SLIP = 2
"""Pixels by which a model may shift the background."""
DEEPEST_SHADE = 0.9, 0.4
"""The least gain that counts as shadow, at the top of the box and at the bottom."""
SHADE_COST, SHADE_TINT = 0.05, 0.15
"""For each unit of darkening: the change that it counts as, and the tint that it excuses."""
LEAST_NOISE, MOST_NOISE = 0.008, 0.05
FOREIGN = 0.07
"""No repainting of a surround is this far from every colour that the background has nearby."""

CHANGE_WEIGHT, CHANGE_LIMIT = 1.6, 1.5
VIEW_COLOUR_WEIGHT = 0.7
CARRIED = 0.6
"""The weight of the first odds, once the drawn product's own colours are known."""
LAYOUT_ODDS = -0.8, 1.7
"""Where no view has product, and where every view has."""
EMPTY = 1 / 6
RULED_OUT = -4
BINS, COLOUR_LIMIT = 14, 3

SURE = 1.0
"""The odds from which a pixel seeds the watershed."""

ISLAND, PINHOLE, CRUMB = 0.1, 0.01, 0.005
"""Shares of the product's area: the least part, hole and foreign part that count."""


def find_product(new: Array, old: Array, box: Box, product: Product) -> Array | None:
    """True on the product, or None if nothing in `box` can be told from the background."""
    size = size_of(new)
    allowed = box.grown(max(2, int(OVERHANG * max(box.size))), size).mask(size) > 0
    change = _unexplained(new, old, box)
    usual = _usual_cover(product, box, size)
    noise = _noise(change, ~allowed, corners=(usual < EMPTY) & (box.mask(size) > 0))
    if (change[box.slices] > 2 * noise).mean() < LEAST_COVER:
        return None

    surround = old.reshape(-1, 3)
    shaded = np.concatenate([gain * surround for gain in (1, 1, 1, 0.8, 0.6)])
    known = np.concatenate([opaque_colours(view.swatch) for view in product.views])
    odds = CHANGE_WEIGHT * np.log(change / (2 * noise) + 1e-3).clip(-CHANGE_LIMIT, CHANGE_LIMIT)
    odds += VIEW_COLOUR_WEIGHT * _colour_odds(new, known, shaded)
    odds += np.interp(usual, (EMPTY, 1), LAYOUT_ODDS)
    found = settle(np.where(allowed, odds, RULED_OUT), new)

    # As in GrabCut, the colours are estimated again from the last answer.
    for _ in range(2):
        if not found.any():
            return None
        behind = np.concatenate([new[~found], surround[::2]])
        refined = CARRIED * odds + _colour_odds(new, new[found], behind)
        found = settle(np.where(allowed, refined, RULED_OUT), new)

    found = _tidied(found & allowed, changed=change > 1.5 * noise)
    found = _with_thin_parts(found, foreign=allowed & (change > max(FOREIGN, 3 * noise)))
    return found if found[box.slices].mean() >= LEAST_COVER else None


def _unexplained(new: Array, old: Array, box: Box) -> Array:
    """The distance to the nearest colour that the background has close by, in light or in shade."""
    new = blur(new, 0.6)
    old = np.pad(blur(old, 0.6), ((SLIP, SLIP), (SLIP, SLIP), (0, 0)), mode="edge")
    height, width = new.shape[:2]
    lowness = ramp((np.arange(height, dtype=np.float32) - box.y1) / box.height, 0.35, 0.65)
    deepest = np.interp(lowness, (0, 1), DEEPEST_SHADE).astype(np.float32)[:, None]
    nearest = np.full((height, width), np.inf, np.float32)
    for y, x in SLIP * np.array(list(np.ndindex(3, 3))):
        near = old[y : y + height, x : x + width]
        gain = np.clip(dot(new, near) / (dot(near, near) + 1e-4), deepest, 1.03)
        rest = new - gain[..., None] * near
        shade = np.abs(1 - gain)
        tint = SHADE_TINT * shade * near.mean(axis=2)
        distance = np.maximum(np.sqrt(dot(rest, rest)) - tint, 0) + SHADE_COST * shade
        nearest = np.minimum(nearest, distance)
    return nearest


def _colour_odds(picture: Array, product: Array, background: Array) -> Array:
    """The log ratio of two smoothed colour histograms, at each pixel's colour."""

    def cells(colours: Array) -> Array:
        bins = np.clip(colours * BINS, 0, BINS - 1).astype(int)
        return (bins[..., 0] * BINS + bins[..., 1]) * BINS + bins[..., 2]

    def density(colours: Array) -> Array:
        counts = np.bincount(cells(colours), minlength=BINS**3).reshape(BINS, BINS, BINS)
        return ndimage.gaussian_filter(counts / len(colours), 0.6).ravel() + 1e-4

    odds = np.log(density(product) / density(background)).clip(-COLOUR_LIMIT, COLOUR_LIMIT)
    return odds.astype(np.float32)[cells(picture)]


def _usual_cover(product: Product, box: Box, size: Size) -> Array:
    """A model fills the box as the product fills its views' bounds."""
    usual = np.mean([resize(view.swatch[..., 3], box.size) for view in product.views], axis=0)
    return blur(box.placed(usual, size), max(box.size) / 30)


def _noise(change: Array, outside: Array, corners: Array) -> float:
    """The change where no product should be. In the box's corners there may be some all the same."""
    levels = [LEAST_NOISE]
    for zone, percentile in ((outside, 75), (corners, 50)):
        if zone.mean() > LEAST_COVER:
            levels.append(float(np.percentile(change[zone], percentile)))
    return min(max(levels), MOST_NOISE)


def settle(odds: Array, picture: Array) -> Array:
    """True on the product: the sure pixels of each kind grow until they meet at the picture's edges."""
    smooth = blur(odds, 0.8)
    background, product = smooth < -SURE, smooth > SURE
    if min(odds.shape) < 2 or not (background.any() and product.any()):
        return smooth > 0
    return grow(picture, seeds=background + 2 * product) == 2


def grow(picture: Array, seeds: Array) -> Array:
    """A watershed of the colour gradient."""
    down, across = np.gradient(picture, axis=(0, 1))
    return watershed(dot(down, down) + dot(across, across), seeds)


def _tidied(found: Array, changed: Array) -> Array:
    """Without stray islands, and without holes unless the background really shows through."""
    found = large_parts(found | ndimage.binary_closing(found, iterations=2), ISLAND)
    holes = Regions(ndimage.binary_fill_holes(found) & ~found)
    false = (holes.mean(changed) > 0.25) | (holes.areas() < PINHOLE * found.sum())
    return found | holes.painted(false)


def _with_thin_parts(found: Array, foreign: Array) -> Array:
    """The odds lose straps and legs, which are plainly not background."""
    marked = found | foreign
    parts = Regions(ndimage.binary_dilation(marked, iterations=2))
    return found | foreign & parts.painted(parts.total(marked) > CRUMB * found.sum())
