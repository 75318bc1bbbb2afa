"""Background back: telling a drawn product and its effects from a repainted surround."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carecom_core.finishing.likeness import Likeness
from carecom_core.finishing.segment import find_product
from carecom_core.finishing.surround import box_tint, read_surround
from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.layers import Layer
from carecom_core.imaging.masks import clean
from carecom_core.imaging.pixels import (
    EMPTY_LEVEL,
    Array,
    blur,
    luminance,
    mix,
    ramp,
    resize,
    size_of,
)
from carecom_core.products.product import Product, View

WORKING_SIZE = 160
"""The box's longer side while it is analysed."""
CONTEXT = 0.15
"""How far around the box the product is looked for, as a share of that side."""
GENEROUS = 0.2, 0.6
"""The edge of a smoothed outline. A sliver of repainted surround shows less than a bitten edge."""
UNSEEN = 0.75 / 255
"""A change that is smaller than this is left out of the layers."""


@dataclass(frozen=True)
class Separation:
    """Arrays of one region."""

    picture: Array
    """The product and its effects, on the original background."""
    original: Array
    matte: Array
    """The product alone."""
    view: View
    """The one that is most like the drawn product."""

    def layers(self, place: Box, opacity: Array) -> tuple[Layer, Layer]:
        """A black shadow, and the product over it, that turn the original into the picture."""
        altered = luminance(np.abs(self.picture - self.original)) > UNSEEN / 2
        mixed = np.flatnonzero((altered | (self.matte > 0)) & (self.matte < 1))
        picture, original = (
            each.reshape(-1, 3).take(mixed, axis=0) for each in (self.picture, self.original)
        )
        shadow, alpha, colour = np.zeros_like(self.matte), self.matte.copy(), self.picture.copy()
        shadow.flat[mixed], alpha.flat[mixed], colour.reshape(-1, 3)[mixed] = _unmixed(
            picture, original, self.matte.take(mixed)
        )
        return Layer.black(place, shadow * opacity), Layer(place, colour, alpha * opacity)


def separate(drawn: Array, original: Array, box: Box, product: Product) -> Separation | None:
    """None if nothing in `box` can be told from the background. Arrays are of one region."""
    full = size_of(drawn)
    scale = min(1.0, WORKING_SIZE / max(box.size))
    small = max(1, round(full[0] * scale)), max(1, round(full[1] * scale))
    inner = box.within(Box(0, 0, *full), small)
    new, old = resize(drawn, small), resize(original, small)
    tint = box_tint(new, old, inner, product)
    plain = new - tint * inner.mask(small)[..., None]

    near = inner.grown(int(CONTEXT * WORKING_SIZE), small)
    found = find_product(plain[near.slices], old[near.slices], inner.within(near), product)
    if found is None:
        return None
    matte, view = _matte(near.placed(found, small).astype(np.float32), new, inner, product, full)

    if tint.any():
        drawn = drawn.copy()
        drawn[box.slices] -= tint * (1 - matte[box.slices])[..., None]
    covered = ndimage.binary_dilation(matte > EMPTY_LEVEL)
    surround = read_surround(drawn, original, covered, plain, old, inner)
    kept = np.maximum(resize(surround.kept, full), covered)
    picture = mix(original * resize(surround.gain, full), drawn, kept)
    return Separation(picture.clip(0, 1, out=picture), original, matte, view)


def _matte(found: Array, new: Array, box: Box, product: Product, full: Size) -> tuple[Array, View]:
    """The outline of the view that was drawn, if one was; or else `found`, smoothed."""
    small = size_of(new)
    likeness = Likeness.of(new, found, product, box)
    nearest = likeness.match.view
    if not likeness.same_view:
        # A shadow or a pale part can mislead `found`, so try the view as it would stand in the box.
        stand = box.fitted(nearest.aspect)
        expected = stand.placed(nearest.cutout.resized(stand.size)[1], small)
        if expected.max() > 0.5:
            likeness = Likeness.of(new, expected, Product((nearest,)))
    if not likeness.same_view:
        return ramp(resize(blur(found, 0.6), full), *GENEROUS), nearest
    bounds = likeness.bounds.within(Box(0, 0, *small), full)
    return bounds.placed(clean(likeness.match.silhouette(bounds.size)), full), nearest


def _unmixed(picture: Array, original: Array, matte: Array) -> tuple[Array, Array, Array]:
    """For (N, 3) pixels: the shadow's opacity, and the product layer's opacity and colour.

    What black cannot give, such as a reflection or a shadow's colour, joins the product layer at
    the least opacity that can show it: "colour to alpha".
    """
    brightness = luminance(original)
    darkening = (brightness - luminance(picture)).clip(0)
    shadow = (1 - matte) * darkening / np.maximum(brightness, UNSEEN)
    shaded = original * (1 - shadow[:, None])
    return shadow, *colour_to_alpha(picture, shaded, matte)


def colour_to_alpha(picture: Array, below: Array, least: Array | float = 0) -> tuple[Array, Array]:
    """The lowest opacity, not under `least`, and the colour, of a layer that makes `picture`."""
    rest = picture - below
    room = np.maximum(np.where(rest > 0, 1 - below, below), UNSEEN)
    red, green, blue = np.moveaxis((np.abs(rest) > UNSEEN) * np.abs(rest) / room, -1, 0)
    alpha = np.maximum(np.maximum.reduce([red, green, blue]), least).clip(0, 1)
    return alpha, (below + rest / np.maximum(alpha, 1e-6)[..., None]).clip(0, 1)
