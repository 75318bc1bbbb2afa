"""Detail back: a view's real fine detail, under the light that the model drew."""

import numpy as np
from scipy import ndimage

from carecom_core.finishing.likeness import Likeness
from carecom_core.finishing.register import nudged
from carecom_core.finishing.relight import Relighting
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.pixels import (
    Array,
    blur,
    limited,
    luminance,
    mix,
    ramp,
    resize,
    size_of,
    spread,
)

LIGHT_REACH = 1 / 22
"""As a share of the product's size: anything coarser stays as drawn."""
LEAST_RESOLUTION = 0.3
"""A view with less than this share of the drawing's pixels, each way, has no detail to give."""
CUBIC_LIMIT = 250_000
"""Pixels up to which sampling is cubic. It keeps small lettering crisp; large does not need it."""

CHECKING_SIZE = 384
DETAIL = 1 / 250
"""As a share of the product's size: the scale of the detail that is checked."""
WINDOW = 1 / 30
"""As a share of that size: the reach of the local statistics."""
VISIBLE = 1 / 255, 4 / 255
"""Over this range of strength, detail begins to matter."""
SCRAMBLED = 0.8
"""Detail that correlates less than this with the view's, and is weakened, is damaged."""
WEAKENED, BLURRED = 0.75, 0.55
"""Shares of the view's detail left in the drawing. Under the second, it is damaged in any case."""
LEAST_DAMAGE = 0.2
"""The share of the detail that must be damaged before any is replaced."""
INTACT = 0.85, 0.95
"""Over this range of correlation, or of the share left, a part is left as drawn."""
SHIFT_REACH, LARGEST_SHIFT = 1 / 70, (0.08, 0.13)
"""Averaged over this share of the size, a change in this range is no longer one of detail."""

UNLIKE_SCORE = 0.3
PRINT = 0.035
"""The local strength of small, sharp marks from which they count as lettering."""
LOST_PRINT, LOST_AREA = 0.2, 0.01
"""Lettering is flagged if both of these shares are lost: of the lettering, and of the product."""
UNLIKE = Flag("unlike", "the drawn product matches none of its views")
LETTERING = Flag("lettering", "lettering or fine detail could not be restored; check the label")


def restore_detail(
    picture: Array, matte: Array, likeness: Likeness, strength: float = 1.0
) -> tuple[Array, tuple[Flag, ...]]:
    """`picture` with its damaged detail restored, and flags for what could not be.

    Unless the product is surely a copy of one view, and surely damaged, it is left alone.
    """
    bounds, match, shared = likeness.bounds, likeness.match, likeness.shared
    if not likeness.like_outline:
        return picture, _flags(likeness, sound=np.zeros_like(shared))
    # One picture or the other: a lasting half-and-half would show every letter twice.
    trusted = ramp(likeness.confidence, 0.35, 0.65)
    patch, cover = picture[bounds.slices], matte[bounds.slices]
    relight = Relighting.between(likeness.reference, likeness.drawn, shared, LIGHT_REACH)

    size = limited(bounds.size, CHECKING_SIZE)
    real = match.warped(size, order=3)
    opaque = np.minimum(resize(cover, size), real[..., 3])
    drawn, relit = resize(patch, size), relight(real[..., :3])
    damage = _damage(drawn, relit, opaque)
    if not likeness.same_view:  # Under a very different light, its detail may still be whole.
        return picture, _flags(likeness, sound=np.full_like(shared, damage is None))
    if damage is None:
        return picture, _flags(likeness, sound=trusted)
    if max(match.view.bounds.size) < LEAST_RESOLUTION * max(bounds.size):
        strength = 0
    damage = resize(damage, size_of(shared))
    trusted = trusted * resize(_only_detail(relit - drawn, opaque), size_of(shared))
    flags = _flags(likeness, sound=trusted * (1 - damage * (1 - strength)))
    if strength == 0:
        return picture, flags

    if size != bounds.size:
        real = match.warped(bounds.size, 3 if bounds.width * bounds.height < CUBIC_LIMIT else 1)
    weight = resize(strength * trusted * damage, bounds.size) * cover * ramp(real[..., 3], 0.8, 1)
    restored = picture.copy()
    restored[bounds.slices] = mix(patch, relight(real[..., :3]), weight)
    return restored, flags


def _damage(drawn: Array, real: Array, opaque: Array) -> Array | None:
    """Where the drawing lacks the real detail, from 0 to 1; None if too little of it does.

    Grain, new highlights, a lens's slight softness and a slip in the alignment are no damage.
    """
    inside = ramp(ndimage.minimum_filter(opaque, 5, mode="constant"), 0.9, 1)
    longest = max(inside.shape)
    first, second = (
        spread(tone, inside, 0.5) - spread(tone, inside, 0.2 + max(1.0, DETAIL * longest))
        for tone in map(luminance, (drawn, real))
    )
    window = max(3.0, WINDOW * longest)
    second = nudged(first, second, inside, window)
    common, own, wanted = (
        spread(product, inside, window) + VISIBLE[0] ** 2
        for product in (first * second, first * first, second * second)
    )
    correlation, left = common / np.sqrt(own * wanted), common / wanted
    damaged = (left < BLURRED) | (left < WEAKENED) & (correlation < SCRAMBLED)
    detail = inside * ramp(np.sqrt(wanted), *VISIBLE)
    if (damaged * detail).sum() <= LEAST_DAMAGE * (detail.sum() + LOST_AREA * inside.sum()):
        return None
    return 1 - ramp(np.minimum(correlation, left), *INTACT)


def _only_detail(change: Array, opaque: Array) -> Array:
    """1 where `change` averages out, as detail does. Elsewhere it would move a part or an outline."""
    sigma = 1 + SHIFT_REACH * max(opaque.shape)
    shift = np.abs(blur(change * opaque[..., None], sigma)).max(axis=2)
    return 1 - ramp(ndimage.maximum_filter(shift, int(2 * sigma)), *LARGEST_SHIFT)


def _flags(likeness: Likeness, sound: Array) -> tuple[Flag, ...]:
    """`sound` is 1 where the picture has the view's detail, or is about to."""
    shared, tone = likeness.shared, luminance(likeness.reference)
    printed = blur(np.abs(tone - spread(tone, shared, 1.2)) * shared, 2.5) > PRINT
    lost = (printed & (sound < 0.5)).sum()
    flags = [UNLIKE] if likeness.match.score <= UNLIKE_SCORE else []
    if lost > max(LOST_PRINT * printed.sum(), LOST_AREA * shared.sum()):
        flags.append(LETTERING)
    return tuple(flags)
