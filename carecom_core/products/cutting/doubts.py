"""Why a cut-out deserves a look."""

import numpy as np
from scipy import ndimage

from carecom_core.imaging.masks import border_of, signed_distance
from carecom_core.products.cutting.outline import Outline

LEAST_QUALITY, LEAST_QUALITY_ON_PAPER = 0.88, 0.8
"""A smooth backdrop puts much of a poor mask right."""
MOST_RIVALRY = 0.7
MOST_WAVERING, MOST_LEFT, MOST_PATCHED, MOST_GAPS = 0.04, 0.006, 0.01, 0.004
"""As shares of the product's area."""
MOST_CROPPED = 0.03
"""As a share of the photo's border."""
WAVERING_LOGIT = 1.5

GLASS = "it seems to be glass, so check what is see-through"
KEPT_WHOLE = "it seems to be flat artwork, and was kept whole"
MAYBE_ARTWORK = "it may be flat artwork, which a box around the whole photo would keep whole"


def doubts_about(outline: Outline) -> list[str]:
    area, backdrop = outline.product.sum(), outline.backdrop
    off_the_edge = np.abs(signed_distance(outline.logits > 0)) > max(outline.logits.shape) / 200
    wavering = (np.abs(outline.logits) < WAVERING_LOGIT) & off_the_edge
    if backdrop:
        wavering &= ~(backdrop.shadowy & ~outline.product)
    least_quality = LEAST_QUALITY_ON_PAPER if backdrop else LEAST_QUALITY
    patched = ndimage.binary_opening(outline.product & (outline.logits < 0), iterations=4).sum()
    left = backdrop.left_behind(outline.product).sum() if backdrop else 0
    unsure = outline.selection.quality < least_quality or wavering.sum() > MOST_WAVERING * area
    checks = {
        "its outline is uncertain": unsure,
        "something else in the photo could be the product": outline.selection.rivalry
        > MOST_RIVALRY,
        "a part may have been left out": left > MOST_LEFT * area or patched > MOST_PATCHED * area,
        "what it stands in or on was left out": outline.selection.has_base,
        "a patch of backdrop may remain": outline.possible_gaps.sum() > MOST_GAPS * area,
        "it runs out of the frame": border_of(outline.product).mean() > MOST_CROPPED,
    }
    return [doubt for doubt, raised in checks.items() if raised]
