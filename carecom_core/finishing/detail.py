"""Detail back: a view's real fine detail, under the light that the model drew."""

import numpy as np

from carecom_core.finishing.flags import Flag
from carecom_core.finishing.register import match_view
from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import (
    Array,
    blur,
    limited,
    luminance,
    ramp,
    resize,
    size_of,
    spread,
)
from carecom_core.imaging.product import Product

JUDGING_SIZE = 160
LIGHT_REACH = 4.0
"""In pixels at the judging size: anything coarser stays as drawn."""
UNLIKE = Flag("unlike", "the drawn product matches none of its views")
LETTERING = Flag("lettering", "lettering or fine detail could not be restored; check the label")


def restore_detail(
    drawn: Array, matte: Array, product: Product, strength: float = 1.0
) -> tuple[Array, tuple[Flag, ...]]:
    """`drawn` with detail restored where the match is confident, and flags for where it is not."""
    bounds = Box.around(matte > 0.5)
    patch, cover = drawn[bounds.slices], matte[bounds.slices]
    if min(bounds.size) < 12:
        return drawn, (LETTERING,)
    small = limited(bounds.size, JUDGING_SIZE)
    seen, inside = resize(patch, small), resize(cover, small)
    match = match_view(seen, inside, product)
    reference = match.warp(match.view.cutout.rgba(small), small)
    both = inside * ramp(reference[..., 3], 0.5, 1)
    confidence = _confidence(seen, reference[..., :3], both) * ramp(
        np.float32(match.score), 0.6, 0.75
    )

    flags: tuple[Flag, ...] = () if match.score > 0.4 else (UNLIKE,)
    printed = _fine_detail(reference)
    if (printed * (strength * confidence < 0.5)).sum() > max(
        0.2 * printed.sum(), 0.01 * inside.sum()
    ):
        flags += (LETTERING,)
    # A view with fewer pixels than the drawing has no detail to give.
    sharper = ramp(np.float32(max(match.view.bounds.size) / max(bounds.size)), 0.2, 0.4)
    if not strength * confidence.max() * sharper > 0.05:
        return drawn, flags

    light = (spread(seen, both, LIGHT_REACH) + 0.03) / (
        spread(reference[..., :3], both, LIGHT_REACH) + 0.03
    )
    real = match.warp(match.view.cutout.rgba(bounds.size), bounds.size, order=_order(bounds))
    relit = (real[..., :3] + 0.03) * resize(light.clip(0.3, 3), bounds.size) - 0.03
    # One picture or the other: a lasting half-and-half would show every letter twice.
    weight = resize(ramp(confidence, 0.35, 0.65), bounds.size) * ramp(real[..., 3], 0.5, 1)
    restored = drawn.copy()
    restored[bounds.slices] += (relit.clip(0, 1) - patch) * (strength * sharper * weight)[..., None]
    return restored, flags


def _order(bounds: Box) -> int:
    """Cubic sampling keeps small lettering crisp; large products do not need its cost."""
    return 3 if bounds.width * bounds.height < 400_000 else 1


def _confidence(drawn: Array, reference: Array, weight: Array) -> Array:
    """Whether the two show the same shapes, at a scale that scrambled lettering leaves intact."""
    unit = max(size_of(drawn)) / JUDGING_SIZE
    first, second = (
        spread(picture, weight, 0.5 + 1.5 * unit) - spread(picture, weight, 1 + 7 * unit)
        for picture in (drawn, reference)
    )
    shared, own, other = (
        spread((a * b).sum(axis=2), weight, 1 + 6 * unit)
        for a, b in ((first, second), (first, first), (second, second))
    )
    floor = 0.012**2
    return ramp((shared + floor) / np.sqrt((own + floor) * (other + floor)), 0.55, 0.8)


def _fine_detail(rgba: Array) -> Array:
    """Where a view is dense with small, sharp marks."""
    alpha, tone = rgba[..., 3], luminance(rgba[..., :3])
    marks = np.abs(tone - spread(tone, alpha, 1.2)) * (blur(alpha, 1.5) > 0.95)
    return blur(marks, 2.5) > 0.035
