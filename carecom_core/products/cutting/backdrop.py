"""What a smooth backdrop tells of a product's outline: the gaps and thin parts that SAM misses."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import Array, blur, filled, limited, resize, size_of, spread
from carecom_core.imaging.regions import Regions

LEVEL = 1 / 255
SMOOTH = 4 * LEVEL
"""A backdrop that strays further than this from its own local mean is busy."""
COLOURED = 0.12
"""The chroma above which a product seldom shares the backdrop's colour."""
PLATE_SIZE = 256
THIN = 13
"""In pixels of the working size: cords, spokes and stems are narrower."""
EDGE = 0.1
"""The contrast of a real edge."""
UNSURE, NEARLY_SURE = 0.4, 0.8
"""Convictions: a logit as a share of the product's median."""
DARKEST_SHADOW, BRIGHTEST_SHADOW = 0.4, 1.08
SUSPECT = 0.35
"""The belief above which a pixel may be product, and is no sample of the backdrop."""
LUKEWARM, REFUSED = -2.0, -5.5
"""Logits: above the first SAM left a pixel out without conviction, and below the second it is sure."""


@dataclass(frozen=True, eq=False)
class Backdrop:
    photo: Array
    plate: Array
    """The photo as it would be without the product."""
    difference: Array
    """Of each pixel from the plate, in its worst channel."""
    shade: Array
    """Each pixel's brightness over the plate's."""
    tint: Array
    """The part of the difference that a shadow would not explain."""
    noise: float
    is_plain: bool
    """Whether it is one sheet, not a blur of other things."""

    @classmethod
    def behind(cls, photo: Array, product: Array) -> Backdrop | None:
        """None if what surrounds `product` is busy. It is best to err on the large side."""
        small = limited(size_of(photo), PLATE_SIZE)
        pixels = resize(photo, small)
        around = ~ndimage.binary_dilation(
            resize(product.astype(np.float32), small) > 0, iterations=2
        )
        if around.mean() < 0.02:
            return None
        known = around
        for sigma in (12, 6, 4):  # Each round leaves out more of what SAM missed.
            plate = filled(pixels, known, sigma)
            error = np.abs(pixels - plate).max(axis=2)
            known = around & (error <= max(3 * np.median(error[around]), 4 * LEVEL))
        broad = spread(pixels, around.astype(np.float32), 10)
        is_plain = bool(np.percentile(np.abs(pixels - broad).max(axis=2)[around], 85) < 2 * SMOOTH)
        plate, smooth = resize(plate, size_of(photo)), blur(photo, 0.6)
        difference = np.abs(smooth - plate).max(axis=2)
        noise = float(np.percentile(difference[~product], 70))
        if noise > SMOOTH:
            return None
        return cls(smooth, plate, difference, *shade_and_tint(smooth, plate), noise, is_plain)

    @cached_property
    def bare(self) -> Array:
        return self.difference < 3 * LEVEL + 2 * self.noise

    @cached_property
    def coloured(self) -> Array:
        return np.ptp(self.plate, axis=2) > COLOURED

    @cached_property
    def shadowy(self) -> Array:
        """On coloured paper a shadow keeps the hue, and often deepens it, where grey would lose it."""
        own, paper = (each - each.mean(axis=2, keepdims=True) for each in (self.photo, self.plate))
        share = (own * paper).sum(axis=2) / ((paper * paper).sum(axis=2) + 1e-6)
        off_hue = np.abs(own - share[..., None] * paper).max(axis=2)
        same_hue = (share > 0.6 * self.shade) & (
            off_hue < 0.2 * np.ptp(own, axis=2) + 2 * self.noise
        )
        neutral = self.tint < 8 * LEVEL + 2 * self.noise
        dimmed = (self.shade > DARKEST_SHADOW) & (self.shade < BRIGHTEST_SHADOW)
        return np.where(self.coloured, same_hue, neutral) & dimmed

    def likely_gaps(self, logits: Array) -> tuple[Array, Array]:
        """Backdrop that shows where SAM saw product: the patches that surely are, and that may be."""
        product, coloured = logits > 0, self.coloured
        conviction = logits / np.median(logits[product])
        like = product & (self.bare | (coloured & self.shadowy & (conviction < 0.5)))
        patches = Regions(like)

        # A highlight fades into the product, where a gap has an edge.
        rim = like & ~ndimage.binary_erosion(like | ~product)
        contrast = ndimage.maximum_filter(self.difference * product, 7)
        camouflaged = (self.difference[conviction > NEARLY_SURE] < EDGE).mean() > 0.1
        edged = patches.mean(contrast > (3 if camouflaged else 1) * EDGE, rim) > 0.6
        radius = patches.maximum(ndimage.distance_transform_edt(like))
        exact = patches.mean(self.difference) < 1.5 * LEVEL + self.noise
        roomy = edged & (radius >= 3) & (patches.marks(self.difference > 3 * EDGE) < 2)

        convinced = patches.mean(conviction)
        distinctive = (patches.mean(coloured) > 0.5) | (roomy & exact)
        sure = edged & (radius >= 1.5) & (convinced < np.where(distinctive, NEARLY_SURE, UNSURE))
        return patches.painted(sure), patches.painted(roomy & exact & ~sure)

    def missed_parts(self, logits: Array, belief: Array, *, broad: bool) -> Array:
        """Cords and stems that stand out and join the product; if `broad`, straps and the like too."""
        product = logits > 0
        # With the product made high, the crease of a shadow against it is no ridge.
        relief = np.where(product, 1, self.difference)
        ridge = (relief - ndimage.grey_opening(relief, THIN)) * ~product
        crest = ridge > 0.4 * ndimage.maximum_filter(ridge, 5)
        lukewarm, floor = logits > LUKEWARM, _floor(product)
        least = np.where(lukewarm, 0.5 * EDGE, np.where(self.shadowy, 2.5 * EDGE, EDGE))
        thin = crest & (ridge > least + 3 * self.noise) & (lukewarm | ~floor)
        mirrored = floor & np.logical_or.accumulate(product, axis=0)
        solid = (self.tint > 0.7 * EDGE) & (belief > SUSPECT) & (lukewarm | ~mirrored)
        found = (thin & ~(self.coloured & self.shadowy)) | (broad & solid & ~self.shadowy)
        found &= logits > REFUSED

        bridged = product | ndimage.binary_dilation(found, iterations=2)
        strands = Regions(found & ndimage.binary_propagation(product, mask=bridged) & ~product)
        distance = ndimage.distance_transform_edt(~product)
        reach, contact = strands.maximum(distance), strands.total(np.abs(distance - THIN / 2) < 0.5)
        # A grey strand that lies along the outline is a sliver of shadow.
        sliver = (strands.mean(self.tint) < 0.5 * EDGE) & (contact > reach)
        return strands.painted((reach > THIN / 2) & ~sliver)

    def clutter(self, product: Array) -> float:
        """The share of the picture that is neither product, backdrop nor soft shadow."""
        away = ~ndimage.binary_dilation(product, iterations=4)
        return float((away & ~self.shadowy & (self.difference > EDGE)).mean())

    def left_behind(self, product: Array) -> Array:
        """What is near the product and is neither backdrop, shadow nor reflection."""
        distance = ndimage.distance_transform_edt(~product)
        near = (distance > 4) & (distance < 0.1 * max(product.shape)) & ~_floor(product)
        return (
            near
            & ~self.shadowy
            & ((self.tint > EDGE) | (self.shade > 1 + 2 * EDGE))
            & (self.difference > EDGE)
        )


def _floor(product: Array) -> Array:
    """Under the product's foot, where its shadow and reflection are."""
    bounds = Box.around(product)
    low = np.arange(len(product))[:, None] > bounds.y2 - 0.15 * bounds.height
    return low & ~np.logical_or.accumulate(product[::-1], axis=0)[::-1]


def shade_and_tint(colours: Array, backdrop: Array) -> tuple[Array, Array]:
    """How dark each colour is beside the backdrop, and how far it is from being just its shade."""
    shade = colours.sum(axis=-1) / np.maximum(backdrop.sum(axis=-1), 0.05)
    return shade, np.abs(colours - backdrop * shade[..., None]).max(axis=-1)
