"""A drawn product beside the view that it is most like, and where the two can be trusted to agree."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carecom_core.finishing.register import Match, match_view
from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import Array, limited, luminance, ramp, resize, spread
from carecom_core.products.product import Product

JUDGING_SIZE = 160
SAME_VIEW, SAME_THROUGHOUT = 0.79, 0.85


@dataclass(frozen=True)
class Likeness:
    """The arrays span `bounds`, at no more than `JUDGING_SIZE` a side."""

    bounds: Box
    match: Match
    drawn: Array
    reference: Array
    """The view, warped over the drawn product."""
    shared: Array
    """1 where both are product, clear of either's edge."""
    confidence: Array

    @classmethod
    def of(cls, picture: Array, matte: Array, product: Product) -> Likeness:
        bounds = Box.around(matte > 0.5)
        small = limited(bounds.size, JUDGING_SIZE)
        rgba = resize(np.dstack([picture[bounds.slices], matte[bounds.slices]]), small)
        match = match_view(rgba, product)
        warped = match.warped(small)
        both = ndimage.minimum_filter(np.minimum(rgba[..., 3], warped[..., 3]), 3, mode="constant")
        drawn, reference, shared = rgba[..., :3], warped[..., :3], ramp(both, 0.5, 1)
        # Judged at a scale that scrambled lettering leaves intact.
        unit = max(small) / JUDGING_SIZE
        agreement = correlation(drawn, reference, shared, 0.5 + 2 * unit, 1 + 8 * unit)
        # Parts of two different views can look alike by chance, so the whole must agree as well.
        overall = (agreement * shared).sum() / (shared.sum() + 1e-6)
        confidence = ramp(agreement, 0.45, 0.7) * (
            match.score > SAME_VIEW and overall > SAME_THROUGHOUT
        )
        return cls(bounds, match, drawn, reference, shared, confidence)


def correlation(first: Array, second: Array, weight: Array, near: float, far: float) -> Array:
    """How alike two pictures' tones are, locally and between two scales. Two flat patches are alike."""
    a, b = (
        spread(t, weight, near) - spread(t, weight, far) for t in map(luminance, (first, second))
    )
    shared, own, other = (
        spread(product, weight, far) + 0.01**2 for product in (a * b, a * a, b * b)
    )
    return shared / np.sqrt(own * other)
