"""A model's light and shadows, put onto the full-size rough picture as ratio images.

This serves where the model left the product in place. The product's pixels are then still the photo's,
so that its label and its edge are as sharp as in `exact`, whatever the model's resolution.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from carecom_core.finishing.relight import GAINS, LIFT
from carecom_core.finishing.separate import UNSEEN, colour_to_alpha
from carecom_core.finishing.stitch import edge_fade
from carecom_core.finishing.surround import read_surround
from carecom_core.imaging.box import Box
from carecom_core.imaging.layers import Layer, Layers
from carecom_core.imaging.pixels import Array, luminance, mix, ramp, resize, resized_part, spread
from carecom_core.renderers.edit.brief import Brief
from carecom_core.renderers.edit.comparison import Comparison, small_alpha

BROAD_LIGHT, FINE_LIGHT = 1 / 8, 1 / 32
"""The scales at which light on the product is read, as shares of its size."""
MISDRAWN = 0.12
"""A pixel this far from what the broad light explains counts half: it may be a spoilt letter."""
COVERED = 0.02
"""A working pixel with more of the product than this does not show the surround."""
UNDER_THE_EDGE = 1.5
"""How far, in working pixels, the surround's change is carried on under the product."""
LEAST_DEPTH = 0.05
"""Added to how much darker than the plate a full shadow is, which on a black plate is nothing."""
FAINT_SHADOW = 0.01
FAINT_EFFECT = 1.5 / 255, 4 / 255
"""Over this range, a colour that a shadow cannot give begins to be kept."""


def transfer(brief: Brief, seen: Comparison, colour_lock: float) -> Layers:
    rough, region = brief.rough, brief.window.region
    change = _surround_change(brief, seen)
    shadow, shaded = _shadow(brief, seen, change)
    product = _relit(rough.product, _light(seen, colour_lock), region)
    if effects := _effects(seen.old + shaded, change - shaded, region):
        beside = 1 - brief.body.alpha_over(effects.box)
        if (keep_out := brief.order.scene.keep_out) is not None:
            beside *= 1 - keep_out[effects.box.slices]
        product = product.under(replace(effects, alpha=effects.alpha * beside))
    return replace(rough, product=product, shadow=shadow)


def _light(seen: Comparison, colour_lock: float) -> Array:
    """The gain that the model's light gives the product. Locked, it changes brightness alone."""
    part, size = seen.box.slices, max(seen.box.size)
    new, old, weight = seen.new[part], seen.old[part], seen.matte[part] ** 4

    def gain(weight: Array, scale: float) -> Array:
        wanted, present = (spread(each, weight, max(1.0, scale * size)) for each in (new, old))
        brightness = (luminance(wanted) + LIFT) / (luminance(present) + LIFT)
        coloured = (wanted + LIFT) / (present + LIFT)
        return (coloured + colour_lock * (brightness[..., None] - coloured)).clip(*GAINS)

    error = np.abs(new - old * gain(weight, BROAD_LIGHT)).max(axis=2)
    fine = gain(weight / (1 + (error / MISDRAWN) ** 2), FINE_LIGHT)
    box, (width, height) = seen.box, seen.size
    return np.pad(fine, ((box.y1, height - box.y2), (box.x1, width - box.x2), (0, 0)), "edge")


def _relit(product: Layer, gain: Array, region: Box) -> Layer:
    colour, box = product.colour.copy(), product.box.common(region) or product.box
    part = colour[box.within(product.box).slices]
    # With the lift, sRGB is a power law, so one gain on all three channels keeps the hue.
    part += LIFT
    part *= resized_part(gain, region, box)
    part /= np.maximum(np.maximum.reduce(np.moveaxis(part, 2, 0)) / (1 + LIFT), 1)[..., None]
    np.maximum(part - LIFT, 0, out=part)
    return replace(product, colour=colour)


def _surround_change(brief: Brief, seen: Comparison) -> Array:
    """What the model added around the product, without its repainting of the background."""
    covered = ndimage.binary_dilation(seen.matte > COVERED)
    surround = read_surround(seen.new, seen.old, covered, seen.new, seen.old, seen.box)
    change = mix(seen.old * surround.gain, seen.new, surround.kept) - seen.old
    carried = spread(change, (~covered).astype(np.float32), UNDER_THE_EDGE)
    fade = edge_fade(brief.window.region, brief.plate.size, seen.size)
    return np.where(covered[..., None], carried, change) * fade[..., None]


def _shadow(brief: Brief, seen: Comparison, change: Array) -> tuple[Layer, Array]:
    """The rough shadow, deepened and lifted as in `change`; and how much of `change` that gives."""
    rough, region = brief.rough.shadow, brief.window.region
    plate = resize(brief.plate.thumbnail(max(seen.size), region), seen.size)
    before = small_alpha(rough, region, seen.size)
    depth = np.maximum(luminance(plate - rough.colour), LEAST_DEPTH)
    after = (before - luminance(change) / depth).clip(0, 1)
    box = _bounds(np.abs(after - before) * depth > UNSEEN, region)
    if box is None:
        return rough, np.zeros_like(change)

    # Lifting scales the rough shadow, so that none of its sharp edge is left behind.
    lifted = np.minimum((after + FAINT_SHADOW * (after > 0)) / (before + FAINT_SHADOW), 1)
    lifted[after >= before] = 1
    added = ((after - before) / (1 - before + FAINT_SHADOW)).clip(0, 1)
    whole = box.joined(rough.box)
    alpha = rough.alpha_over(whole)
    part = alpha[box.within(whole).slices]
    part *= resized_part(lifted, region, box)
    part += (1 - part) * resized_part(added, region, box)
    return Layer(whole, rough.colour, alpha), (after - before)[..., None] * (rough.colour - plate)


def _effects(below: Array, change: Array, region: Box) -> Layer | None:
    """Reflections, and the colours of shadows, as a translucent layer."""
    change = change * ramp(np.abs(change).max(axis=2), *FAINT_EFFECT)[..., None]
    alpha, colour = colour_to_alpha(below + change, below.clip(0, 1))
    if (box := _bounds(alpha > 0, region)) is None:
        return None
    weighted, alpha = (
        resized_part(each, region, box) for each in (colour * alpha[..., None], alpha)
    )
    return Layer(box, weighted / np.maximum(alpha, 1e-6)[..., None], alpha)


def _bounds(selected: Array, region: Box) -> Box | None:
    """In the plate, of what is selected in a small copy of `region`, with room for resampling."""
    if not selected.any():
        return None
    frame = Box(0, 0, *selected.shape[::-1])
    found = Box.around(selected).grown(1, frame.size)
    return found.within(frame, region.size).moved(region.x1, region.y1)
