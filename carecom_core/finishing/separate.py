"""Background back: telling a drawn product and its shadow from a repainted surround."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box
from carecom_core.imaging.masks import border_of
from carecom_core.imaging.palette import opaque_colours
from carecom_core.imaging.pixels import (
    Array,
    blur,
    limited,
    luminance,
    ramp,
    resize,
    size_of,
    spread,
)
from carecom_core.products.product import Product

WORKING_SIZE = 224
BINS = 14
LEAST_COVER = 0.06
"""Less of the box than this is not a product."""


@dataclass(frozen=True)
class Separation:
    matte: Array
    shadow: Array
    """The opacity of black."""


def separate(drawn: Array, original: Array, box: Box, product: Product) -> Separation | None:
    """None if nothing in `box` can be told from the background. Arrays are of one region.

    A pixel is product if the background, shifted a little or darkened, cannot explain it. Where
    that is unclear, the references' colours and the neighbouring pixels decide.
    """
    full, small = size_of(drawn), limited(size_of(drawn), WORKING_SIZE)
    inner = box.within(Box(0, 0, *full), small)
    new, old = resize(drawn, small), resize(original, small)
    allowed = inner.grown(max(2, max(inner.size) // 25), small).mask(small) > 0

    change = _unexplained(new, old, inner)
    if (tint := _repaint_tint(new, old, inner)) is not None:
        change = np.minimum(change, _unexplained(new, old * tint, inner))
    noise = max(
        0.012, float(np.percentile(change[inner.mask(small) == 0], 90)) if (~allowed).any() else 0
    )
    if (change[inner.slices] > 2 * noise).mean() < LEAST_COVER:
        return None
    references = np.concatenate([opaque_colours(view.swatch) for view in product.views])
    surround = old.reshape(-1, 3)
    shaded = np.concatenate([surround, surround, surround, 0.8 * surround, 0.6 * surround])
    odds = 1.6 * np.clip(np.log(change / (2 * noise) + 1e-3), -1.5, 1.5)
    odds += 0.7 * _colour_odds(new, references, shaded) + _layout_odds(product, inner, new)
    found = _smooth_along_edges(np.where(allowed, odds, -4), new) > 0
    for _ in range(2):  # The drawn product's own colours are a better guide than the references'.
        if not found.any():
            return None
        behind = np.concatenate([new[~found], surround[::2]])
        refined = 0.6 * odds + _colour_odds(new, new[found], behind)
        found = _smooth_along_edges(np.where(allowed, refined, -4), new) > 0
    found = _whole(found & allowed, change > 1.5 * noise)
    # A thin or dark part can lose every vote above, but no repainting of a surround differs so much.
    foreign = (change > max(0.07, 3 * noise)) & allowed
    parts = ndimage.label(ndimage.binary_dilation(foreign | found, iterations=2))[0]
    kept = np.bincount(parts.ravel(), (foreign | found).ravel()) > 0.005 * found.sum()
    found |= foreign & kept[parts]
    if found[inner.slices].mean() < LEAST_COVER:
        return None
    matte = _sharp_matte(found, drawn)
    return Separation(matte, resize(_shadow(found, new, old), full))


def _unexplained(new: Array, old: Array, box: Box) -> Array:
    """The distance to the nearest colour that the background has close by, or its shade low down."""
    new, old = blur(new, 0.6), np.pad(blur(old, 0.6), ((2, 2), (2, 2), (0, 0)), mode="edge")
    height, width = new.shape[:2]
    best = np.full((height, width), np.inf, np.float32)
    rows = np.arange(height, dtype=np.float32)[:, None]
    darkest = 0.9 - 0.5 * ramp(rows, box.y1 + 0.35 * box.height, box.y1 + 0.65 * box.height)
    for y, x in np.ndindex(3, 3):
        near = old[2 * y : 2 * y + height, 2 * x : 2 * x + width]
        shade = np.clip(_dot(new, near) / (_dot(near, near) + 1e-4), darkest, 1.03)
        rest = new - shade[..., None] * near
        best = np.minimum(best, np.sqrt(_dot(rest, rest)) + 0.05 * np.abs(1 - shade))
    return best


def _repaint_tint(new: Array, old: Array, box: Box) -> Array | None:
    """The gain that a model gave the whole box, if its rim shows one that its centre does not."""
    gains = (new[box.slices] + 0.02) / (old[box.slices] + 0.02)
    rim = border_of(gains, 2)
    mild = rim[np.abs(rim - 1).max(axis=1) < 0.25]
    if len(mild) < 0.4 * len(rim):
        return None
    tint = np.median(mild, axis=0)
    centre = gains[
        box.height // 4 : 1 + 3 * box.height // 4, box.width // 4 : 1 + 3 * box.width // 4
    ]
    on_rim, in_centre = ((np.abs(g - tint).max(axis=-1) < 0.05).mean() for g in (rim, centre))
    return tint if on_rim > 0.4 and in_centre < 0.2 else None


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("...c,...c->...", first, second)


def _colour_odds(picture: Array, product: Array, background: Array) -> Array:
    """The log of how much likelier each pixel's colour is on the product."""

    def cells(colours: Array) -> Array:
        bins = np.clip(colours * BINS, 0, BINS - 1).astype(int)
        return (bins[..., 0] * BINS + bins[..., 1]) * BINS + bins[..., 2]

    def density(colours: Array) -> Array:
        counts = np.bincount(cells(colours), minlength=BINS**3).reshape(BINS, BINS, BINS)
        return ndimage.gaussian_filter(counts / len(colours), 0.6).ravel() + 1e-4

    return np.log(density(product) / density(background)).clip(-3, 3)[cells(picture)]


def _layout_odds(product: Product, box: Box, like: Array) -> Array:
    """The model fills the box as the product fills its views' bounds."""
    usual = np.mean([resize(view.swatch[..., 3], box.size) for view in product.views], axis=0)
    return np.maximum(3 * blur(box.placed(usual, size_of(like)), max(box.size) / 30) - 1.3, -0.8)


def _smooth_along_edges(odds: Array, picture: Array) -> Array:
    """Mean-field relaxation: neighbours of like colour pull each other to the same side."""
    steps = [np.diff(blur(picture, 0.5), axis=axis) for axis in (0, 1)]
    down, across = (0.1 + np.exp(-_dot(step, step) / 0.004) for step in steps)
    belief = np.tanh(blur(odds.astype(np.float32), 0.8) / 2)
    for _ in range(25):
        pull = np.zeros_like(belief)
        pull[1:] += down * belief[:-1]
        pull[:-1] += down * belief[1:]
        pull[:, 1:] += across * belief[:, :-1]
        pull[:, :-1] += across * belief[:, 1:]
        belief = np.tanh(0.25 * odds + 0.4 * pull)
    return belief


def _whole(found: Array, changed: Array) -> Array:
    """Without stray islands, and without holes unless the background really shows through."""
    parts = ndimage.label(ndimage.binary_closing(found, iterations=2) | found)[0]
    areas = np.bincount(parts.ravel(), found.ravel())
    found = (areas > 0.1 * areas.max())[parts] & (parts > 0)
    holes, count = ndimage.label(ndimage.binary_fill_holes(found) & ~found)
    sizes = np.bincount(holes.ravel(), minlength=count + 1)
    altered = np.bincount(holes.ravel(), changed.ravel(), count + 1) / np.maximum(sizes, 1)
    filled = (altered > 0.25) | (sizes < 0.01 * found.sum())
    return np.asarray(found | (filled[holes] & (holes > 0)))


def _sharp_matte(found: Array, drawn: Array) -> Array:
    """At full size, and generous: a sliver of repainted surround shows less than a bitten edge."""
    grown = ndimage.binary_dilation(found).astype(np.float32)
    return ramp(resize(blur(grown, 0.6), size_of(drawn)), 0.3, 0.8)


def _shadow(found: Array, new: Array, old: Array) -> Array:
    """How much darker the surround became, near the product's lower part."""
    free = (~ndimage.binary_dilation(found)).astype(np.float32)
    bounds = Box.around(found)
    sigma = max(1.0, max(bounds.size) / 60)
    ratio = (spread(luminance(new), free, sigma) + 0.01) / (
        spread(luminance(old), free, sigma) + 0.01
    )
    darkness = np.clip(1 - ratio, 0, 0.9)
    rows = np.arange(len(found), dtype=np.float32)[:, None]
    low = ramp(rows, bounds.y1 + 0.3 * bounds.height, bounds.y1 + 0.6 * bounds.height)
    near = 1 - ramp(
        ndimage.distance_transform_edt(~found), 0.2 * bounds.height, 0.45 * bounds.height
    )
    return (darkness * ramp(darkness, 0.02, 0.08) * low * near).astype(np.float32)
