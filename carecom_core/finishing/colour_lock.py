"""Colour lock: a drawn product's main colours, pulled back to its views'."""

import numpy as np

from carecom_core.finishing.flags import Flag
from carecom_core.finishing.palette import (
    COLOUR_LIMIT,
    at_luminance_of,
    colour_difference,
    main_colours,
    opaque_colours,
)
from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import (
    Array,
    limited,
    luminance,
    resize,
    size_of,
    to_encoded,
    to_linear,
)
from carecom_core.imaging.product import Product

TOLERATED = 1.5
"""A colour this near a reference's is left alone."""
FOREIGN = 20.0
"""A colour this far from all of them is not drift but another colour, and is only flagged."""
FLOOR = 2e-3


def lock_colours(
    drawn: Array, matte: Array, product: Product, strength: float = 1.0
) -> tuple[Array, tuple[Flag, ...]]:
    """Luminance stays as drawn. Corrections depend on colour alone, so they leave no blotches."""
    bounds = Box.around(matte > 0.5)
    patch, cover = drawn[bounds.slices], matte[bounds.slices]
    small = resize(np.dstack([patch, cover]), limited(bounds.size, 256))
    known = np.concatenate(
        [main_colours(opaque_colours(view.swatch), 12, 0) for view in product.views]
    )
    pixels, gain = to_linear(small[..., :3]), np.ones_like(small[..., :3])

    def current() -> Array:
        corrected = to_encoded(at_luminance_of(pixels * gain, pixels))
        return main_colours(opaque_colours(np.dstack([corrected, small[..., 3]])[::3, ::3]))

    for _ in range(3):
        colours = current()
        wanted, difference = _nearest(colours, known)
        if difference.max() < TOLERATED:
            break
        drifted = ((difference > 0.5 * TOLERATED) & (difference < FOREIGN))[:, None]
        shifts = drifted * np.log((at_luminance_of(wanted, colours) + FLOOR) / (colours + FLOOR))
        apart = ((to_encoded(pixels * gain)[..., None, :] - to_encoded(colours)) ** 2).sum(axis=-1)
        weights = (apart + 0.003) ** -2
        gain *= np.exp(weights @ shifts / weights.sum(axis=-1, keepdims=True))
    gain **= strength

    worst = float(_nearest(current(), known)[1].max())
    message = f"a main colour is {worst:.1f} CIEDE2000 from the product's own"
    flags = (Flag("colour", message),) if worst > COLOUR_LIMIT else ()
    if (gain == 1).all():
        return drawn, flags
    linear = to_linear(patch)
    locked = to_encoded(at_luminance_of(linear * resize(gain, size_of(patch)), linear))
    result = drawn.copy()
    result[bounds.slices] += (locked - patch) * cover[..., None]
    return result, flags


def _nearest(colours: Array, known: Array) -> tuple[Array, Array]:
    """Each colour's counterpart: near in hue, and not wildly different in lightness."""
    difference = colour_difference(colours[:, None], known[None])
    lightness = np.abs(np.log((luminance(colours)[:, None] + 0.02) / (luminance(known) + 0.02)))
    index = (difference + 6 * np.maximum(lightness - 0.3, 0)).argmin(axis=1)
    return known[index], difference[np.arange(len(colours)), index]
