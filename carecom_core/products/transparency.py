"""A transparent file's product, without the shadow, reflection or rim that was saved with it.

Glass and shadow are both partly transparent. Glass has a crisp outline, and a shadow fades out. So
the surround is flooded until it meets a step in alpha, and what the flood reaches is taken away.
"""

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box
from carecom_core.imaging.masks import flooded, hemmed_in, large_parts
from carecom_core.imaging.pixels import (
    Array,
    limited,
    luminance,
    mix,
    resize,
    size_of,
    spread,
    to_depth,
    to_float,
)
from carecom_core.imaging.regions import Regions

WORKING_SIZE = 1024
SOLID, FAINT = 0.9, 0.02
STEP, CRISP = 0.03, 0.62
"""An outline rises by at least this much, and by this share of its rise within three pixels."""
DARK = 0.3
LEAST_SHADOW = 0.002
"""As a share of the product's mass. A file with less is left exactly as it is."""


def without_surround(pixels: Array, alpha: Array) -> tuple[Array, Array]:
    """The colours and the alpha of the product alone."""
    if not alpha.any():
        return pixels, alpha
    region = Box.around(alpha > 0).grown(8, size_of(alpha))
    own, colours = to_float(alpha[region.slices]), pixels[region.slices]
    opacity = resize(own, limited(region.size, WORKING_SIZE))
    solid = opacity > SOLID
    soft = (opacity > FAINT) & ~ndimage.binary_dilation(solid, iterations=2)
    if not solid.any() or soft.sum() < 0.001 * solid.sum():
        return pixels, alpha

    rim = _rim_width(opacity)
    lit = resize(luminance(to_float(colours)) * own, size_of(opacity)) > DARK * opacity
    surround = _surround(opacity, lit, rim, least_step=max(STEP, 2.2 * _quantum(own)))
    has_shadow = opacity[surround].sum() > LEAST_SHADOW * opacity.sum()
    if has_shadow:
        own = _without_shadow(own, opacity, surround, rim)
    result = pixels.copy()
    width = rim * region.width / opacity.shape[1]
    result[region.slices] = _clean_rim(colours, own, width, always=has_shadow)
    return result, region.placed(own, size_of(alpha))


def _rim_width(opacity: Array) -> float:
    """How far the product's own edge reaches past what is solid: little if it is cut, more for fur."""
    contour = ndimage.morphological_gradient((opacity > 0.5).astype(np.uint8), 3) > 0
    if not contour.any():
        return 2.0
    drop = np.percentile(ndimage.morphological_gradient(opacity, 3)[contour], 70)
    return float(np.clip(2 / drop, 2, 0.03 * max(opacity.shape) + 2))


def _quantum(alpha: Array) -> float:
    """The step between alpha's levels. A palette PNG has few, and dithers a shadow between them."""
    counts = np.bincount(to_depth(alpha[(alpha > 0) & (alpha < SOLID)], np.uint8))
    levels = np.flatnonzero(counts > 0.002 * counts.sum())
    if len(levels) < 4:
        return 0
    return min(float(np.percentile(np.diff(levels), 75)) / 255, 0.1)


def _surround(opacity: Array, lit: Array, rim: float, least_step: float) -> Array:
    """Where nothing of the product is."""
    solid, present = opacity > SOLID, opacity > FAINT
    near, wide = (ndimage.morphological_gradient(opacity, size) for size in (3, 7))
    outline = ndimage.binary_closing((near > least_step) & (near > CRISP * wide))
    beyond_rim = ndimage.distance_transform_edt(~solid) > rim
    passable = beyond_rim & ~outline
    surround = flooded(np.pad(passable, 1, constant_values=True))[1:-1, 1:-1]
    # Light pixels with an outline all round are glass that the flood leaked into.
    surround &= ~(hemmed_in(outline & beyond_rim) & lit & present & _above_foot(solid))

    enclosed, bounds = Regions(passable & ~surround), Box.around(solid)
    rows = np.indices(solid.shape)[0]
    reaches_foot = enclosed.maximum(~_above_foot(solid) & present) > 0
    rises_above = -enclosed.maximum(-rows) <= bounds.y1
    framed = enclosed.mean(ndimage.binary_fill_holes(solid)) > 0.9
    hard_shadow = reaches_foot & ~rises_above & ~framed
    # Between an arm and a body, say. A tinted lens is larger, and darker than the shadow outside.
    like_outside = enclosed.mean(opacity) < (opacity * surround).max() + FAINT
    pocket = like_outside & (enclosed.areas() < 0.03 * solid.sum())
    dark = enclosed.mean(lit, present) < 0.05
    return surround | enclosed.painted(dark & (hard_shadow | pocket))


def _above_foot(solid: Array) -> Array:
    bounds = Box.around(solid)
    return (np.arange(len(solid)) < bounds.y2 - 0.15 * bounds.height)[:, None]


def _without_shadow(alpha: Array, opacity: Array, surround: Array, rim: float) -> Array:
    """The shadow is continued under the product's edge, and the blend of the two is undone."""
    under = ndimage.maximum_filter(opacity * surround, 2 * int(rim + 2) + 1).clip(0, SOLID)
    under = resize(under, size_of(alpha))
    own = np.clip((alpha - under) / (1 - under), 0, 1)
    kept = large_parts(~surround & (opacity > FAINT), 0.002).astype(np.float32)
    return own * (resize(kept, size_of(alpha)) > 0) * (own > np.where(under > 0, 3 * FAINT, 0))


def _clean_rim(colours: Array, alpha: Array, width: float, *, always: bool) -> Array:
    """A rim that was blended with black, white or a shadow takes the colour just inside it."""
    opaque, reach = (alpha >= 0.98).astype(np.float32), 2 * int(1.5 * width) + 1
    between = (ndimage.minimum_filter(alpha, reach) == 0) & (
        ndimage.maximum_filter(opaque, reach) > 0
    )
    rim = between & (alpha > 0) & (opaque == 0)
    if not rim.any():
        return colours
    given = to_float(colours)
    inside = spread(given, opaque, width)[rim]
    blends = [mix(matte, inside, alpha[rim]) for matte in (0.0, 1.0)]
    straight, *blended = (np.abs(given[rim] - each).mean() for each in (inside, *blends))
    if not (always or min(blended) < 0.5 * straight):
        return colours
    cleaned = colours.copy()
    cleaned[rim] = to_depth(inside, colours.dtype)
    return cleaned
