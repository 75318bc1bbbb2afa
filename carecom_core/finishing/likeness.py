"""A drawn product beside the view that it is most like, and where the two can be trusted to agree."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carecom_core.finishing.register import Match, match_view
from carecom_core.finishing.relight import Relighting
from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import Array, blur, limited, ramp, resize, size_of, spread
from carecom_core.products.product import Product

JUDGING_SIZE = 160
FAINT = 1 / 8
"""The least of a matte that counts towards its bounds."""
ROOM = 0.08
"""The margin around those bounds, as a share of their shorter side."""
BLUR = 1 / 55
"""As a share of the product's size: the two are compared through a blur that hides lost detail."""
LIGHT_REACH = 1 / 12
"""As a share of that size: coarser differences are put down to the light."""
NOISE = 0.01
"""Added to the strength of the detail, against which a difference is measured."""
LIKE_OUTLINE = 0.7
"""The least `Match.score` of a view that could have been drawn."""
SAME_VIEW = 0.23
"""The largest typical mismatch. Two photos from nearly the same place differ by more."""
SAME_PART = 0.6, 0.9
"""Over this range of local mismatch, a part stops being the view's."""
THIN = 0.3, 0.5
"""A part is thin if it covers no more than this of the blur's window."""
LEAST_SHARED = 30
"""Pixels."""


@dataclass(frozen=True)
class Likeness:
    """The arrays span `bounds`, at no more than `JUDGING_SIZE` a side."""

    bounds: Box
    match: Match
    drawn: Array
    reference: Array
    """The view, warped over the drawn product."""
    shared: Array
    """1 where both are opaque product, clear of either's edge."""
    confidence: Array
    """How surely each part is a copy of the view's, however blurred, scrambled or tinted."""

    @classmethod
    def of(cls, picture: Array, matte: Array, product: Product, box: Box | None = None) -> Likeness:
        """`box`, if known, is where the product was meant to stand."""
        extent = matte > FAINT
        tight = Box.around(extent if box is None else extent | (box.mask(size_of(matte)) > 0))
        bounds = tight.grown(max(2, int(ROOM * min(tight.size))), size_of(matte))
        small = limited(bounds.size, JUDGING_SIZE)
        drawn, alpha = (resize(each[bounds.slices], small) for each in (picture, matte))

        places = [Box.around(extent)]
        if box is not None:
            places += [box, box.fitted(product.hero.aspect)]
        guesses = [place.within(bounds, small) for place in places]
        match = match_view(np.dstack([drawn, alpha]), product, guesses)
        warped = match.warped(small)
        reference, both = warped[..., :3], np.minimum(alpha, warped[..., 3])
        shared = ramp(ndimage.minimum_filter(both, 3, mode="constant"), 0.8, 1)

        local = _mismatch(drawn, reference, shared)
        samples = local[shared > 0.5]
        mismatch = float(np.percentile(samples, 75)) if len(samples) >= LEAST_SHARED else np.inf
        confidence = np.zeros_like(shared)
        if match.score > LIKE_OUTLINE and mismatch < SAME_VIEW:
            confidence = _confidence(local, shared)
        return cls(bounds, match, drawn, reference, shared, confidence)

    @property
    def like_outline(self) -> bool:
        return self.match.score > LIKE_OUTLINE and (self.shared > 0.5).sum() >= LEAST_SHARED

    @property
    def same_view(self) -> bool:
        return bool(self.confidence.any())


def _confidence(mismatch: Array, shared: Array) -> Array:
    """Low where a part differs from the view's, or is too thin to be compared."""
    sigma = 1 + BLUR * max(shared.shape)
    support = ndimage.maximum_filter(blur(shared, sigma), int(4 * sigma))
    return ramp(support, *THIN) * (1 - ramp(spread(mismatch, shared, sigma), *SAME_PART))


def _mismatch(drawn: Array, reference: Array, shared: Array) -> Array:
    """What light does not explain once both are blurred, over the detail that the blur removed.

    Damaged detail leaves a difference in proportion to its strength; another view leaves more.
    """
    sigma = 0.5 + BLUR * max(shared.shape)
    relit = Relighting.between(reference, drawn, shared, LIGHT_REACH)(reference)
    smooth = spread(relit, shared, sigma)
    difference = ((spread(drawn, shared, sigma) - smooth) ** 2).mean(axis=2)
    detail = spread(((relit - smooth) ** 2).mean(axis=2), shared, 2 * sigma)
    return np.sqrt(difference) / (np.sqrt(detail.clip(0)) + NOISE)
