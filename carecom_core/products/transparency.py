"""A transparent file's product, without the shadow, reflection or rim that was saved with it.

Glass and shadow are both partly transparent. Glass has a crisp outline, and a shadow fades out. So
the surround is flooded until it meets a step in alpha, and what the flood reaches is taken away.
"""

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box
from carecom_core.imaging.masks import flooded, hemmed_in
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
STEP, CRISP = 0.025, 0.52
"""An outline rises by at least this much, and the step is this share of the whole rise there."""
DARK = 0.3
LEAST_SHADOW = 0.002
"""As a share of the product's mass. A file with less is left exactly as it is."""


def without_surround(pixels: Array, alpha: Array) -> tuple[Array, Array, bool]:
    """The colours and the alpha of the product alone, and whether some shadow may be left."""
    if not alpha.any():
        return pixels, alpha, False
    region = Box.around(alpha > 0).grown(8, size_of(alpha))
    own, colours = to_float(alpha[region.slices]), pixels[region.slices]
    opacity = resize(own, limited(region.size, WORKING_SIZE))
    solid = opacity > SOLID
    soft = (opacity > FAINT) & ~ndimage.binary_dilation(solid, iterations=2)
    if not solid.any() or soft.sum() < 0.001 * solid.sum():
        return pixels, alpha, False

    rim = _rim_width(opacity)
    lit = resize(luminance(to_float(colours)) * own, size_of(opacity)) > DARK * opacity
    surround = _surround(opacity, lit, rim, least_step=max(STEP, 2.2 * _quantum(own)))
    has_shadow = opacity[surround].sum() > LEAST_SHADOW * opacity.sum()
    if has_shadow:
        own = _without_shadow(own, opacity, surround, rim)
    result = pixels.copy()
    width = rim * region.width / opacity.shape[1]
    result[region.slices] = _clean_rim(colours, own, width, always=has_shadow)
    doubtful = has_shadow and _has_scraps(resize(own, size_of(opacity)), solid, rim)
    return result, region.placed(own, size_of(alpha)), bool(doubtful)


def _has_scraps(opacity: Array, solid: Array, rim: float) -> bool:
    """Whether something faint is left at the foot, where glass and shadow are hard to tell apart."""
    faint = (opacity > FAINT) & (opacity < 0.6) & ~_above_foot(solid)
    faint &= ndimage.distance_transform_edt(opacity < 0.6) > rim
    return bool(faint.sum() > LEAST_SHADOW * solid.sum())


def _rim_width(opacity: Array) -> float:
    """How far the product's own edge reaches past what is solid: little if it is cut, more for fur."""
    contour = ndimage.morphological_gradient((opacity > 0.5).astype(np.uint8), 3) > 0
    if not contour.any():
        return 2.0
    drop = np.percentile(ndimage.morphological_gradient(opacity, 3)[contour], 70)
    return float(np.clip(4 / drop - 2, 2, 0.03 * max(opacity.shape) + 2))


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
    steady = ndimage.median_filter(opacity, 5) if least_step > STEP else opacity  # Undo dithering.
    near, wide = (ndimage.morphological_gradient(steady, size) for size in (3, 7))
    step = (3 * near - wide) / 2  # What is left of the rise once a steady slope is taken out.
    outline = ndimage.binary_closing((step > least_step) & (step > CRISP * near))
    distance = ndimage.distance_transform_edt(~solid)
    passable = (distance > rim) & ~outline
    # Beside what is solid, a faint outline is lost in the larger step. The flood goes there last.
    open_water = np.pad(passable & (distance > rim + 3), 1, constant_values=True)
    surround = ndimage.binary_dilation(flooded(open_water)[1:-1, 1:-1], iterations=4, mask=passable)
    # Light pixels with an outline all round are glass that the flood leaked into.
    surround &= ~(hemmed_in(outline & (distance > rim)) & lit & present & _above_foot(solid))
    return surround | _enclosed_shadows(Regions(passable & ~surround), opacity, lit, surround)


def _enclosed_shadows(regions: Regions, opacity: Array, lit: Array, surround: Array) -> Array:
    """Dark expanses that the flood cannot reach: a hard shadow, or a pocket under an arm."""
    solid = opacity > SOLID
    bounds = Box.around(solid)
    left, top, right, bottom = regions.extents()
    # Smoked glass stands within the product's width, or rises above it, or has a frame.
    spills = (left < bounds.x1) | (right > bounds.x2) | (right - left > 3 * (bottom - top))
    framed = regions.mean(ndimage.binary_fill_holes(solid)) > 0.9
    hard = spills & (regions.total(~_above_foot(solid)) > 0) & (top > bounds.y1) & ~framed
    like_outside = regions.mean(opacity) < (opacity * surround).max() + FAINT
    pocket = like_outside & (regions.areas() < 0.03 * solid.sum())
    dark = regions.mean(lit, opacity > FAINT) < 0.05
    return regions.painted(dark & (hard | pocket))


def _above_foot(solid: Array) -> Array:
    bounds = Box.around(solid)
    return np.indices(solid.shape)[0] < bounds.y2 - 0.15 * bounds.height


def _without_shadow(alpha: Array, opacity: Array, surround: Array, rim: float) -> Array:
    """The shadow is continued under the product's edge, and the blend of the two is undone."""
    under = ndimage.maximum_filter(opacity * surround, 2 * int(rim + 2) + 1).clip(0, SOLID)
    under = resize(under, size_of(alpha))
    own = np.clip((alpha - under) / (1 - under), 0, 1)
    # A small see-through island beside a shadow is a scrap of it.
    islands = Regions(~surround & (opacity > FAINT))
    large = islands.areas() > 0.15 * islands.areas().max()
    kept = islands.painted(large | (islands.maximum(opacity) > SOLID)).astype(np.float32)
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
