"""Finding the product on a plain backdrop without a model, for when the models cannot be had.

The backdrop is flooded from the picture's border. Any sharp edge stops the flood, however faint,
which is what keeps a white cap on white paper; a studio shadow has no sharp edge and is flooded.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box
from carecom_core.imaging.masks import border_of, flooded, hemmed_in, large_parts
from carecom_core.imaging.pixels import (
    Array,
    blur,
    limited,
    quadratic_terms,
    ramp,
    resize,
    size_of,
    spread,
    thumbnail,
    to_float,
)
from carecom_core.products.cutting.backdrop import LEVEL, shade_and_tint

WORKING_SIZE = 900
LEAST_PART = 0.03
RIPPLE = 17
"""How far, in pixels, JPEG's ringing reaches: one block of chroma."""


@dataclass(frozen=True)
class Sheet:
    surface: Array
    """Coefficients of a smooth surface that fits the picture's border."""
    cloth: bool
    """Blue or green with folds or weave: only its hue is steady, and its edges mean nothing."""


def sheet_of(pixels: Array) -> Sheet | None:
    """None if the picture's border is busy."""
    small = thumbnail(pixels, 160)
    terms, colours = border_of(quadratic_terms(size_of(small)), 2), border_of(small, 2)
    error = np.abs(colours - np.median(colours, axis=0)).max(axis=1)
    for _ in range(4):  # Refit without the outliers: the product may touch the border.
        inliers = error <= max(np.percentile(error, 70), 4 * LEVEL)
        surface = np.linalg.lstsq(terms[inliers], colours[inliers], rcond=1e-3)[0]
        error = np.abs(terms @ surface - colours).max(axis=1)
    red, green, blue = np.median(colours, axis=0)
    keyed = red < 0.6 * max(green, blue) and abs(green - blue) > 0.15
    if keyed and np.percentile(shade_and_tint(colours, terms @ surface)[1], 85) < 8 * LEVEL:
        return Sheet(surface, cloth=bool(np.percentile(error, 80) > 2 * LEVEL))
    return Sheet(surface, cloth=False) if np.percentile(error, 80) < 6 * LEVEL else None


def keyed_matte(pixels: Array) -> Array | None:
    """None unless a product stands out from a plain backdrop."""
    backdrop = sheet_of(pixels)
    if backdrop is None:
        return None
    photo = resize(pixels, limited(size_of(pixels), WORKING_SIZE))
    bare = quadratic_terms(size_of(photo)) @ backdrop.surface
    product = (_on_cloth if backdrop.cloth else _silhouette)(photo, bare)
    if product.sum() < max(16, 0.0005 * product.size):
        return None
    return _refined(pixels, resize(product.astype(np.float32), size_of(pixels)), size_of(photo)[0])


def _on_cloth(photo: Array, backdrop: Array) -> Array:
    smooth = blur(photo, 0.8)
    shade, tint = shade_and_tint(smooth, backdrop)
    product = large_parts((tint > 0.07 * np.minimum(shade, 1) + 0.015) | (shade < 0.45), LEAST_PART)
    holes = ndimage.label(ndimage.binary_fill_holes(product) & ~product)[0]
    return product | (np.bincount(holes.ravel()) < 0.002 * product.sum())[holes]


def _without_ringing(product: Array, photo: Array) -> Array:
    """JPEG's ripples stop the flood short of a strong edge. They are both faint and thin."""
    contrast = np.abs(photo - spread(photo, (~product).astype(np.float32), 8)).max(axis=2)
    band = product & ndimage.binary_dilation(~product, iterations=RIPPLE)
    faint = contrast < np.minimum(
        0.12 * ndimage.maximum_filter(contrast * band, 2 * RIPPLE + 1), 0.07
    )
    thick = ndimage.grey_opening(faint & product, RIPPLE)
    return product & ~ndimage.binary_propagation(~product, mask=~product | (faint & band & ~thick))


def _silhouette(photo: Array, backdrop: Array) -> Array:
    smooth = blur(photo, 0.8)
    difference = np.abs(smooth - backdrop).max(axis=2)
    noise = float(np.percentile(border_of(difference, 4), 75))
    # A step has far more curvature than the steepest ramp of a shadow.
    curvature = np.abs(smooth - blur(photo, 1.8)).max(axis=2)
    faint = max(0.55 * LEVEL, 3.5 * float(np.percentile(border_of(curvature, 4), 75)))
    shade, tint = shade_and_tint(smooth, backdrop)
    shadowy = (tint < 9 * LEVEL + 2 * noise) & (shade > 0.3) & (shade < 1.06)
    plain = difference < 5 * LEVEL + 2 * noise
    slope = np.hypot(*np.gradient(shade))
    edges = ndimage.binary_closing(curvature > faint + 0.3 * slope * shadowy, iterations=2)

    solid = ~(plain | shadowy)
    outside = flooded(~edges & ~solid)
    # Grey that is hemmed in by outline from all four sides is product that the flood leaked into.
    outside &= ~(hemmed_in(edges | solid) & ~plain & _upper_part(edges | solid))
    outside = flooded(outside)
    product = _without_ringing(large_parts(~outside, LEAST_PART), photo)
    if (holes := _holes(product, ~edges & ~solid, difference, 2 * LEVEL + noise)).any():
        product = _without_ringing(product & ~holes, photo)
    # The edges' band straddles the outline, so its outer half is still backdrop.
    core = ndimage.binary_erosion(product, iterations=4, border_value=1)
    contrast = np.abs(photo - spread(photo, (~product).astype(np.float32), 3)).max(axis=2)
    distinct = contrast > np.maximum(0.4 * ndimage.maximum_filter(contrast * product, 7), LEVEL)
    return large_parts(core | (product & distinct) | _bridged(product, core | distinct), LEAST_PART)


def _upper_part(outline: Array) -> Array:
    """Rows above the foot, where the shadow between a product's legs cannot be."""
    if not outline.any():
        return outline
    bounds = Box.around(outline)
    return (np.arange(len(outline)) < bounds.y2 - 0.2 * bounds.height)[:, None]


def _bridged(product: Array, kept: Array) -> Array:
    return np.asarray(product & ndimage.binary_closing(product & kept, iterations=2))


def _holes(product: Array, passable: Array, difference: Array, tolerance: float) -> Array:
    """Enclosed backdrop that a handle arches over. Whatever could be a label or a cap is kept."""
    holes = np.zeros_like(product)
    depth = ndimage.distance_transform_edt(product)
    regions = ndimage.label(product & passable)[0]
    areas = np.bincount(regions.ravel())[1:]
    whole = product.sum()
    for label in np.flatnonzero((areas > 0.004 * whole) & (areas < 0.4 * whole)) + 1:
        region = ndimage.binary_fill_holes(regions == label)
        printed = (difference[region] > 0.06).any()
        region = ndimage.binary_dilation(
            region, iterations=RIPPLE, mask=product & (difference < 0.06)
        )
        if printed or np.median(difference[region]) > tolerance:
            continue
        rim = ndimage.binary_dilation(region) & ~region
        wall = float(depth[rim].min())
        arch = rim & (depth < 1.5 * wall + 4)
        arches = ndimage.label(ndimage.binary_dilation(arch, iterations=2))[1]
        substantial = 8 < wall < 0.2 * whole**0.5
        if substantial and arches == 1 and 0.4 < arch.sum() / rim.sum() < 0.85:
            holes |= region
    return holes


def _refined(pixels: Array, coarse: Array, working_width: int) -> Array:
    """Alpha along the outline, from where each colour lies between the two sides' colours."""
    reach = max(1, round(1.5 * coarse.shape[1] / working_width))
    region = Box.around(coarse > 0).grown(6 * reach, size_of(coarse))
    photo, rough = to_float(pixels[region.slices]), coarse[region.slices]
    inside = (ndimage.minimum_filter(rough, 2 * reach + 1) > 0.5).astype(np.float32)
    outside = (ndimage.maximum_filter(rough, 2 * reach + 1) < 0.5).astype(np.float32)
    behind = spread(photo, outside, 1.5 * reach)
    step = spread(photo, inside, 1.5 * reach) - behind
    strength = (step * step).sum(axis=2)
    unmixed = ramp(((photo - behind) * step).sum(axis=2) / (strength + 1e-6), 0.05, 0.95)
    known = np.minimum(blur(inside, 1.5 * reach), blur(outside, 1.5 * reach)) > 0.01
    trust = ramp(np.sqrt(strength), 0.05, 0.15) * known
    outline = trust * unmixed + (1 - trust) * ramp(blur(rough, 0.7 * reach), 0.2, 0.8)
    return region.placed(np.maximum(inside, outline * (1 - outside)), size_of(coarse))
