"""Colour lock: a drawn product's main colours, pulled back to its views'."""

from __future__ import annotations

from dataclasses import dataclass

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
from carecom_core.imaging.pixels import (
    Array,
    luminance,
    mix,
    resize,
    size_of,
    to_encoded,
    to_linear,
)
from carecom_core.products.product import Product

# Differences are in CIEDE2000, at equal luminance.
LOCKED = 0.7
"""How near colours are brought to a matched view's, once they have plainly drifted."""
ALLOWED = 0.95 * COLOUR_LIMIT
"""How near they are brought when the drift may be the light's."""
UNDERSHOOT = 0.9
"""The share of `ALLOWED` that is aimed at, so that a colour ends inside it."""
PLAIN_DRIFT = 1.5 * COLOUR_LIMIT
FOREIGN = 20.0
"""A colour this far from its counterpart has not drifted but is another, and is only flagged."""

ROUNDS = 3
FLOOR = 2e-3
"""Added to linear colours before taking ratios."""
SOFTENING = 0.004
"""Added to the squared distances of the inverse-distance interpolation."""
LIGHTNESS_SLACK, LIGHTNESS_COST = 0.5, 4
"""For a guessed counterpart: the log ratio of luminance that is free, and the cost of more."""


@dataclass(frozen=True)
class Counterparts:
    """The drawn product's main colours, and the linear colours that they should be."""

    groups: list[Array]
    wanted: Array
    matched: bool

    def compare(self, pixels: Array) -> tuple[Array, Array]:
        """Each group's colour in linear `pixels`, and its difference."""
        colours = np.stack([np.median(pixels[group], axis=0) for group in self.groups])
        return colours, colour_difference(colours, self.wanted)

    def aim(self, differences: Array) -> float | None:
        """How near to bring the colours, or None to leave them.

        A scene's light may tint a right picture, so only plain drift is undone altogether. A
        guessed counterpart is good for a flag and no more: photos of one product differ as much.
        """
        if not self.matched:
            return None
        drift = differences * (differences < FOREIGN)
        areas = [group.sum() for group in self.groups]
        if drift.max() > PLAIN_DRIFT or np.average(drift, weights=areas) > ALLOWED:
            return LOCKED
        return ALLOWED if drift.max() > COLOUR_LIMIT else None


def lock_colours(
    picture: Array, matte: Array, likeness: Likeness, product: Product, strength: float = 1.0
) -> tuple[Array, tuple[Flag, ...]]:
    """Luminance stays as drawn. The correction depends on colour alone, so it leaves no blotches."""
    patch, cover = picture[likeness.bounds.slices], matte[likeness.bounds.slices]
    pixels = to_linear(resize(patch, size_of(likeness.shared)))
    matched = likeness.same_view
    targets = _matched(pixels, likeness) if matched else _guessed(pixels, likeness, product)
    differences = targets.compare(pixels)[1]
    aim = targets.aim(differences)
    if strength == 0 or aim is None:
        return picture, _flags(differences)

    gain = _gain(pixels, targets, aim) ** strength
    locked = to_encoded(_tinted(to_linear(patch), resize(gain, size_of(patch))))
    result = picture.copy()
    result[likeness.bounds.slices] = mix(patch, locked, cover)
    return result, _flags(targets.compare(_tinted(pixels, gain))[1])


def _flags(differences: Array) -> tuple[Flag, ...]:
    worst = float(differences.max())
    message = f"a main colour is {worst:.1f} CIEDE2000 from the product's own"
    return (Flag("colour", message),) if worst > COLOUR_LIMIT else ()


def _tinted(pixels: Array, gain: Array) -> Array:
    return at_luminance_of(pixels * gain, pixels).clip(0, 1)


def _gain(pixels: Array, targets: Counterparts, aim: float) -> Array:
    """Each main colour's correction, spread to the others by inverse-distance interpolation."""
    gain = np.ones_like(pixels)
    for _ in range(ROUNDS):
        colours, differences = targets.compare(_tinted(pixels, gain))
        own = differences < FOREIGN
        if not (own & (differences > aim)).any():
            break
        shifts = np.log((at_luminance_of(targets.wanted, colours) + FLOOR) / (colours + FLOOR))
        shifts *= own[:, None]
        if aim > LOCKED:
            shifts *= (1 - UNDERSHOOT * aim / np.maximum(differences, UNDERSHOOT * aim))[:, None]
        apart = to_encoded(pixels * gain)[..., None, :] - to_encoded(colours)
        weights = ((apart**2).sum(axis=-1) + SOFTENING) ** -2
        gain *= np.exp(weights @ shifts / weights.sum(axis=-1, keepdims=True))
    return gain


def _matched(pixels: Array, likeness: Likeness) -> Counterparts:
    """Each colour, times the view's ratio to it. Paired pixels stay steady in a mixed group."""
    trust = likeness.shared * likeness.confidence
    groups = colour_groups(likeness.reference, trust >= trust.max() / 2)
    ratios = (to_linear(likeness.reference) + FLOOR) / (pixels + FLOOR)
    colours, gains = (
        np.stack([np.median(each[group], axis=0) for group in groups]) for each in (pixels, ratios)
    )
    return Counterparts(groups, ((colours + FLOOR) * gains - FLOOR).clip(0, 1), matched=True)


def _guessed(pixels: Array, likeness: Likeness, product: Product) -> Counterparts:
    """For each colour, the one in any view that is near in hue and not far in lightness."""
    groups = colour_groups(to_encoded(pixels), likeness.shared >= 0.9 * likeness.shared.max())
    colours = np.stack([np.median(pixels[group], axis=0) for group in groups])
    known = np.concatenate([main_colours(opaque_colours(v.swatch), 16, 0) for v in product.views])
    lightness = np.abs(np.log((luminance(colours)[:, None] + 0.02) / (luminance(known) + 0.02)))
    distance = colour_difference(colours[:, None], known[None])
    distance += LIGHTNESS_COST * np.maximum(lightness - LIGHTNESS_SLACK, 0)
    return Counterparts(groups, known[distance.argmin(axis=1)], matched=False)
