"""Detail back: a view's real fine detail, under the light that the model drew."""

import numpy as np

from carecom_core.finishing.likeness import Likeness
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.pixels import Array, blur, luminance, ramp, resize, size_of, spread

LIGHT_REACH = 1 / 22
"""As a share of the product's size: anything coarser stays as drawn."""
LIFT = 0.05
"""Added before taking ratios, which near black would be noise."""
UNLIKE = Flag("unlike", "the drawn product matches none of its views")
LETTERING = Flag("lettering", "lettering or fine detail could not be restored; check the label")


def restore_detail(
    picture: Array, matte: Array, likeness: Likeness, strength: float = 1.0
) -> tuple[Array, tuple[Flag, ...]]:
    """`picture` with detail restored where the match is confident, and flags for where it is not."""
    bounds, match, shared = likeness.bounds, likeness.match, likeness.shared
    # A view with far fewer pixels than the drawing has no detail to give.
    strength *= max(match.view.bounds.size) > 0.3 * max(bounds.size)
    # One picture or the other: a lasting half-and-half would show every letter twice.
    trusted = ramp(likeness.confidence, 0.35, 0.65)
    flags: tuple[Flag, ...] = () if match.score > 0.3 else (UNLIKE,)
    printed = _fine_detail(likeness.reference, shared)
    lost = (printed * (strength * trusted < 0.5)).sum()
    if lost > max(0.2 * printed.sum(), 0.01 * shared.sum()):
        flags += (LETTERING,)
    if not (strength * trusted).any():
        return picture, flags

    reach = max(1.0, LIGHT_REACH * max(size_of(shared)))
    drawn, own = (
        spread(each, shared, reach) + LIFT for each in (likeness.drawn, likeness.reference)
    )
    # Cubic sampling keeps small lettering crisp; a large product does not need its cost.
    real = match.warped(bounds.size, order=3 if bounds.width * bounds.height < 250_000 else 1)
    relit = ((real[..., :3] + LIFT) * resize((drawn / own).clip(0.3, 3), bounds.size) - LIFT).clip(
        0, 1
    )
    patch = picture[bounds.slices]
    weight = resize(trusted * _spoilt(patch, relit, shared), bounds.size) * matte[bounds.slices]
    restored = picture.copy()
    restored[bounds.slices] += (relit - patch) * (strength * weight * ramp(real[..., 3], 0.5, 1))[
        ..., None
    ]
    return restored, flags


def _spoilt(drawn: Array, real: Array, shared: Array) -> Array:
    """Near 0 where the drawing already has the real detail, which resampling could only soften."""
    sigma, small = max(1.0, max(size_of(drawn)) / 200), size_of(shared)
    first, second = (tone - blur(tone, sigma) for tone in map(luminance, (drawn, real)))
    wrong, present = (spread(resize(e * e, small), shared, 12) for e in (first - second, second))
    return ramp(wrong / (present + 1e-6), 0.25, 0.45)


def _fine_detail(reference: Array, inside: Array) -> Array:
    """Where a view is dense with small, sharp marks."""
    tone = luminance(reference)
    return blur(np.abs(tone - spread(tone, inside, 1.2)) * inside, 2.5) > 0.035
