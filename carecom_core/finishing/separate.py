"""Background back: telling a drawn product and its shadow from a repainted surround."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carecom_core.finishing.likeness import Likeness
from carecom_core.finishing.segment import find_product
from carecom_core.finishing.surround import box_tint, read_surround
from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.layers import Layer
from carecom_core.imaging.pixels import Array, blur, luminance, mix, ramp, resize, size_of
from carecom_core.products.product import Product

WORKING_SIZE = 160
"""The box's longer side while it is analysed."""
CONTEXT = 0.15
"""How far around the box the product is looked for, as a share of that side."""
UNSEEN = 0.75 / 255
"""A change that is smaller than this is left out of the layers."""


@dataclass(frozen=True)
class Separation:
    """Arrays of one region."""

    picture: Array
    """The product and its effects on the original background."""
    matte: Array
    """The product alone."""

    def layers(self, original: Array, place: Box, opacity: Array) -> tuple[Layer, Layer]:
        """A black shadow, and the product over it, that turn `original` into the picture.

        What black cannot give, such as a reflection or a shadow's colour, joins the product at the
        least opacity that can show it.
        """
        tone, own = luminance(self.picture), luminance(original)
        darkening = own - tone
        shadow = np.where(darkening > UNSEEN, darkening / np.maximum(own, UNSEEN), 0)
        shadow *= 1 - self.matte
        shaded = original * (1 - shadow[..., None])
        rest = self.picture - shaded
        room = np.where(rest > 0, 1 - shaded, shaded)
        needed = ((np.abs(rest) > UNSEEN) * np.abs(rest) / np.maximum(room, UNSEEN)).max(axis=2)
        alpha = np.maximum(self.matte, needed.clip(0, 1))
        colour = (shaded + rest / np.maximum(alpha, 1e-6)[..., None]).clip(0, 1)
        return Layer.black(place, shadow * opacity), Layer(place, colour, alpha * opacity)


def separate(drawn: Array, original: Array, box: Box, product: Product) -> Separation | None:
    """None if nothing in `box` can be told from the background. Arrays are of one region."""
    full = size_of(drawn)
    scale = min(1.0, WORKING_SIZE / max(box.size))
    small = max(1, round(full[0] * scale)), max(1, round(full[1] * scale))
    inner = box.within(Box(0, 0, *full), small)
    new, old = resize(drawn, small), resize(original, small)
    tint = box_tint(new, old, inner)
    untinted = drawn - tint * box.mask(full)[..., None] if tint.any() else drawn
    plain = resize(untinted, small) if tint.any() else new

    near = inner.grown(int(CONTEXT * WORKING_SIZE), small)
    found = find_product(plain[near.slices], old[near.slices], inner.within(near), product)
    if found is None:
        return None
    found = near.placed(found, small)
    matte = _matte(found, new, inner, product, full)

    covered = ndimage.maximum_filter(matte > 0.01, 3)
    surround = read_surround(untinted, original, covered, plain, old, inner)
    picture = original * resize(surround.gain, full)
    picture = mix(picture, untinted, np.maximum(resize(surround.kept, full), covered))
    picture = mix(picture, drawn, matte)
    return Separation(picture.clip(0, 1), matte)


def _matte(found: Array, new: Array, box: Box, product: Product, full: Size) -> Array:
    """The outline of the view that was drawn, if one was; or else `found`, smoothed."""
    likeness = Likeness.of(new, found.astype(np.float32), product, box)
    if not likeness.same_view:
        return ramp(resize(blur(found.astype(np.float32), 0.6), full), 0.2, 0.6)
    bounds = likeness.bounds.within(Box(0, 0, *size_of(new)), full)
    return bounds.placed(likeness.match.silhouette(bounds.size), full)
