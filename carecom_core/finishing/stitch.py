"""A drawn window, back at the background's size."""

from dataclasses import replace

import numpy as np

from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.flags import Flag, enlargement_flags
from carecom_core.imaging.layers import Layer, Layers
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import (
    LANCZOS,
    Array,
    blur,
    limited,
    ramp,
    resize,
    size_of,
    spread,
)
from carecom_core.imaging.window import Window
from carecom_core.support.errors import UserError

MARGIN = 0.2
"""How far the edit reaches past the box, as a share of its height: room for shadow and feather."""
UNCHANGED = 0.02
NOTHING_DRAWN = Flag("missing", "no product was found in the box")


def stitch(background: Picture, window: Window, drawn: Array) -> Layers:
    """`drawn`, a square of any size, feathered in around the box with its colour shift removed."""
    if drawn.shape[0] != drawn.shape[1]:
        raise UserError(
            f"the drawn window is {drawn.shape[1]} x {drawn.shape[0]}; it must stay square"
        )
    if not np.isfinite(drawn).all():
        raise UserError("the model drew values that are not numbers; try fp32 precision")
    window = replace(window, resolution=len(drawn))
    original, inner = window.cut(background), window.inner_box
    drawn = remove_colour_shift(drawn, original, inner)

    place = window.box.within(window.region).grown(
        int(MARGIN * window.box.height), window.region.size
    )
    colour = np.clip(resize(drawn, window.region.size, LANCZOS)[place.slices], 0, 1)
    place = place.moved(window.region.x1, window.region.y1)
    layer = Layer(place, colour, _feather(place, window.box, background.size))
    enlargement = max(window.region.size) / len(drawn)
    flags = enlargement_flags(enlargement, "the exact renderer keeps its full detail")
    if np.percentile(np.abs(blur(drawn - original, 1.0))[inner.slices], 97) < UNCHANGED:
        flags += (NOTHING_DRAWN,)
    return Layers(window.box, layer, enlargement=enlargement, flags=flags)


def as_edit(background: Picture, drawn: Picture, box: Box) -> Layers:
    """As `stitch`, for a picture that was drawn at the background's own size."""
    place = box.grown(int(MARGIN * box.height), background.size)
    colour = remove_colour_shift(drawn.crop(place), background.crop(place), box.within(place))
    return Layers(box, Layer(place, colour.clip(0, 1), _feather(place, box, background.size)))


def remove_colour_shift(drawn: Array, original: Array, box: Box) -> Array:
    """Undo the drift of a VAE round trip, measured outside the box where nothing should change."""
    small = limited(size_of(drawn), 96)
    drift = resize(original, small) - resize(drawn, small)
    outside = 1 - box.within(Box(0, 0, *size_of(drawn)), small).grown(1, small).mask(small)
    if outside.mean() < 0.02:
        return drawn
    overall = np.median(drift[outside > 0], axis=0)
    # A shadow that the model drew is no drift, so large differences are left out.
    steady = outside * (np.abs(drift - overall).max(axis=2) < 0.03)
    local = spread(drift - overall, steady, 10) * ramp(blur(steady, 10), 0, 0.2)[..., None]
    return drawn + resize(overall + local, size_of(drawn))


def _feather(edit: Box, box: Box, picture: Size) -> Array:
    """1 over the box, falling to 0 at the edit's edges, except where those are the picture's."""

    def along(low: int, start: int, end: int, high: int, limit: int) -> Array:
        centres = np.arange(low, high, dtype=np.float32) + 0.5
        rising = ramp(centres, low, max(start, low + 0.5)) if low > 0 else np.ones_like(centres)
        return rising * (ramp(centres, high, min(end, high - 0.5)) if high < limit else 1)

    down = along(edit.y1, box.y1, box.y2, edit.y2, picture[1])
    return np.outer(down, along(edit.x1, box.x1, box.x2, edit.x2, picture[0]))
