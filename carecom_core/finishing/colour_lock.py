"""Colour lock: a drawn product's main colours, pulled back to its views'."""

import numpy as np

from carecom_core.finishing.likeness import Likeness
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.palette import (
    COLOUR_LIMIT,
    at_luminance_of,
    colour_difference,
    colour_groups,
    main_colours,
    opaque_colours,
)
from carecom_core.imaging.pixels import Array, luminance, resize, size_of, to_encoded, to_linear
from carecom_core.products.product import Product

TOLERATED = 1.0
"""Colours this near their references are left alone."""
FOREIGN = 20.0
"""A colour this far from its reference has not drifted but is another, and is only flagged."""
FLOOR = 2e-3


def lock_colours(
    picture: Array, matte: Array, likeness: Likeness, product: Product, strength: float = 1.0
) -> tuple[Array, tuple[Flag, ...]]:
    """Luminance stays as drawn. The correction depends on colour alone, so it leaves no blotches."""
    patch, cover = picture[likeness.bounds.slices], matte[likeness.bounds.slices]
    pixels = to_linear(resize(patch, size_of(likeness.shared)))
    groups, wanted, slack = _counterparts(pixels, likeness, product)
    gain = np.ones_like(pixels)

    def measured() -> tuple[Array, Array]:
        corrected = at_luminance_of(pixels * gain, pixels).clip(0, 1)
        colours = np.stack([np.median(corrected[group], axis=0) for group in groups])
        return colours, colour_difference(colours, wanted)

    for _ in range(3):
        colours, differences = measured()
        drifted = (differences > slack) & (differences < FOREIGN)
        if not drifted.any():
            break
        shifts = np.log((at_luminance_of(wanted, colours) + FLOOR) / (colours + FLOOR))
        # Without a match the counterpart is a guess, so go no further than needed.
        if slack > TOLERATED:
            shifts *= (1 - 0.8 * slack / np.maximum(differences, slack))[:, None]
        apart = ((to_encoded(pixels * gain)[..., None, :] - to_encoded(colours)) ** 2).sum(axis=-1)
        weights = (apart + 0.004) ** -2
        gain *= np.exp(
            weights
            @ (shifts * (differences < FOREIGN)[:, None])
            / weights.sum(axis=-1, keepdims=True)
        )
    gain **= strength

    worst = float(measured()[1].max())
    message = f"a main colour is {worst:.1f} CIEDE2000 from the product's own"
    flags = (Flag("colour", message),) if worst > COLOUR_LIMIT else ()
    if (gain == 1).all():
        return picture, flags
    linear = to_linear(patch)
    locked = to_encoded(at_luminance_of(linear * resize(gain, size_of(patch)), linear))
    result = picture.copy()
    result[likeness.bounds.slices] += (locked - patch) * cover[..., None]
    return result, flags


def _counterparts(
    pixels: Array, likeness: Likeness, product: Product
) -> tuple[list[Array], Array, float]:
    """Each main colour's pixels, the linear colour that it should have, and the slack to allow."""
    inside = likeness.shared >= 0.9 * likeness.shared.max()
    matched = inside & (likeness.confidence > 0.5)
    if matched.sum() > 0.5 * inside.sum():
        groups = colour_groups(likeness.reference, matched)
        return (
            groups,
            to_linear(np.stack([np.median(likeness.reference[g], axis=0) for g in groups])),
            TOLERATED,
        )
    groups = colour_groups(to_encoded(pixels), inside)
    colours = np.stack([np.median(pixels[group], axis=0) for group in groups])
    known = np.concatenate(
        [main_colours(opaque_colours(view.swatch), 16, 0) for view in product.views]
    )
    # Near in hue, and not wildly different in lightness.
    lightness = np.abs(np.log((luminance(colours)[:, None] + 0.02) / (luminance(known) + 0.02)))
    distance = colour_difference(colours[:, None], known[None]) + 4 * np.maximum(lightness - 0.5, 0)
    return groups, known[distance.argmin(axis=1)], 0.9 * COLOUR_LIMIT
