"""A drawn window, back at the background's size."""

from dataclasses import replace

import numpy as np

from carecom_core.finishing.drift import drift_of, reach_of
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
    resized_part,
    size_of,
)
from carecom_core.imaging.window import Window, stretch
from carecom_core.support.errors import UserError

MARGIN = 0.2
"""The feather's width around the box, as a share of the box's height. Past a shadow it is half."""
LEAST_FADE = 0.04
"""The share of a window over which a shadow that runs out of it fades."""
SURVEY_SIZE = 192
"""The longer side at which drift and the shadow's reach are measured."""
UNCHANGED = 0.02
"""A box in which hardly any pixel changed by this much has no product in it."""
UNTOUCHED = 1 / 255, 3 / 255
"""Over this range of local change, a window stops counting as the background itself."""
MOST_STRETCH = 1.05
"""Some graphs round a picture's sides, which changes its shape by less than this."""
NOTHING_DRAWN = Flag("missing", "no product was found in the box")


def require_window(drawn: Array, window: Window) -> None:
    """Refuse what cannot be a drawing of the window. Any size will do."""
    if stretch(size_of(drawn), window.size) > MOST_STRETCH:
        given, wanted = (f"{width} x {height}" for width, height in (size_of(drawn), window.size))
        raise UserError(f"the drawn window is {given}; it must keep the shape of {wanted}")
    if not np.isfinite(drawn).all():
        raise UserError("the model drew values that are not numbers; try fp32 precision")


def stitch(background: Picture, window: Window, drawn: Array, also: Box | None = None) -> Layers:
    """`drawn`, feathered in around the box, the shadow and `also`, without colour drift."""
    require_window(drawn, window)
    window = replace(window, size=size_of(drawn))
    box, region, original = window.box, window.region, window.cut(background)

    small = limited(region.size, SURVEY_SIZE)
    drift, reach = _survey(resize(drawn, small), resize(original, small), box, region)
    drawn = drawn - resize(drift, window.size)
    change = np.abs(blur(drawn - original, 1.0)).max(axis=2)

    held = box.joined(_clear_of_the_edge(reach, region, background.size))
    held = held.joined(also or box)
    place = _with_margin(box, held, background.size).common(region) or box
    colour = _enlarged(drawn, original, background, region, place)
    layer = Layer(place, colour, _feather(place, held, background.size))

    enlargement = max(region.width / window.size[0], region.height / window.size[1])
    flags = enlargement_flags(enlargement, "the exact renderer keeps its full detail")
    if np.percentile(change[window.inner_box.slices], 97) < UNCHANGED:
        flags += (NOTHING_DRAWN,)
    return Layers(box, layer, enlargement=enlargement, flags=flags)


def as_edit(background: Picture, drawn: Picture, box: Box) -> Layers:
    """As `stitch`, for a picture that was drawn at the background's own size."""
    distance = max(box.size)
    while True:  # Look further for as long as the shadow runs out of sight.
        region = box.grown(distance, background.size)
        new, old = (picture.thumbnail(SURVEY_SIZE, region) for picture in (drawn, background))
        drift, reach = _survey(new, old, box, region)
        held = box.joined(reach)
        place = _with_margin(box, held, background.size)
        if place.common(region) == place:
            break
        distance *= 2
    colour = drawn.crop(place)
    if drift.any():
        colour = colour - resized_part(drift, region, place)
    return Layers(box, Layer(place, colour.clip(0, 1), _feather(place, held, background.size)))


def edge_fade(region: Box, picture: Size, size: Size) -> Array:
    """Over `region`, at `size`: 1, falling to 0 wherever the picture goes on past it."""
    # A stand-in for the picture, one pixel larger on each side where the real one goes on.
    small = Box(0, 0, *size).moved(int(region.x1 > 0), int(region.y1 > 0))
    whole = small.x2 + (region.x2 < picture[0]), small.y2 + (region.y2 < picture[1])
    return _feather(small, _clear_of_the_edge(small, small, whole), whole)


def _survey(new: Array, old: Array, box: Box, region: Box) -> tuple[Array, Box]:
    """From small copies of `region`: the drift, and the bounds of what was drawn at `box`."""
    small = size_of(new)
    inner = box.within(region, small)
    drift = drift_of(new, old, inner)
    reach = reach_of(new - drift, old, inner)
    if reach is None:
        return drift, box
    return drift, reach.within(Box(0, 0, *small), region.size).moved(region.x1, region.y1)


def _enlarged(drawn: Array, original: Array, background: Picture, region: Box, place: Box) -> Array:
    """`drawn` over `place`. Where it is still `original`, it regains what resampling lost."""
    error = ((drawn - original) ** 2).mean(axis=2)
    untouched = 1 - ramp(np.sqrt(blur(error, 2.0)), *UNTOUCHED)
    # Only the difference from the untouched pixels goes through the filter.
    difference = resized_part(drawn - original * untouched[..., None], region, place, LANCZOS)
    kept = background.crop(place) * resized_part(untouched, region, place, LANCZOS)[..., None]
    return np.clip(difference + kept, 0, 1)


def _with_margin(box: Box, held: Box, picture: Size) -> Box:
    margin = int(MARGIN * box.height)
    return box.grown(margin, picture).joined(held.grown(margin // 2, picture))


def _clear_of_the_edge(reach: Box, region: Box, picture: Size) -> Box:
    """`reach`, with room to fade wherever the picture goes on past `region`."""
    fade = int(LEAST_FADE * min(region.size))
    open_sides = np.not_equal(region.corners, (0, 0, *picture))
    x1, y1, x2, y2 = np.add(region.corners, open_sides * (fade, fade, -fade, -fade)).tolist()
    left, right = np.clip((reach.x1, reach.x2), (x1, x1 + 1), (x2 - 1, x2)).tolist()
    top, bottom = np.clip((reach.y1, reach.y2), (y1, y1 + 1), (y2 - 1, y2)).tolist()
    return Box(left, top, right, bottom)


def _feather(edit: Box, box: Box, picture: Size) -> Array:
    """1 over the box, falling to 0 at the edit's edges, except where those are the picture's."""

    def along(low: int, start: int, end: int, high: int, limit: int) -> Array:
        centres = np.arange(low, high, dtype=np.float32) + 0.5
        rising = ramp(centres, low, max(start, low + 0.5)) if low > 0 else np.ones_like(centres)
        return rising * (ramp(centres, high, min(end, high - 0.5)) if high < limit else 1)

    down = along(edit.y1, box.y1, box.y2, edit.y2, picture[1])
    return np.outer(down, along(edit.x1, box.x1, box.x2, edit.x2, picture[0]))
