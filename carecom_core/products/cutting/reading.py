"""One photo's matte: its outline, then its edges, then any glass."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from carecom_core.imaging.box import Box
from carecom_core.imaging.masks import border_of
from carecom_core.imaging.pixels import Array, resize, size_of, to_depth, to_float
from carecom_core.products.cutting import doubts, glass
from carecom_core.products.cutting.backdrop import Backdrop
from carecom_core.products.cutting.edges import enlarged_matte, working_matte
from carecom_core.products.cutting.matting import is_mixed, own_colours
from carecom_core.products.cutting.outline import NOTHING, Outline, find_outline, working_copy
from carecom_core.products.cutting.photo import Matte, Photo
from carecom_core.products.cutting.prompts import Prompt
from carecom_core.support.errors import UserError

if TYPE_CHECKING:
    from carecom_core.products.cutting.models import CuttingModels

BLANK = 3 / 255
LIKELY, SURE, CERTAIN = 0.6, 0.88, 0.96
"""Of CLIP's answers."""
LEAST_CLEAR = 0.08
"""Glass of which less than this share shows the backdrop is full or dark, and stays opaque."""
LEAST_CLUTTER = 0.004


def read_matte(models: CuttingModels, photo: Photo) -> Matte:
    picture = photo.picture
    whole = working_copy(photo, picture.frame)
    if np.ptp(whole, axis=(0, 1)).max() < BLANK:
        raise UserError(NOTHING)
    if photo.hint == Prompt(picture.frame):
        return _whole(photo)
    outline = find_outline(models, photo, whole)
    found = [] if photo.hint else doubts.doubts_about(outline)
    artwork = 0 if photo.hint else models.captions(whole)["artwork"]
    if artwork > LIKELY and _fills_the_frame(outline, picture.frame, whole):
        if artwork > SURE or outline.selection.on_paper:
            return _whole(photo, *([] if artwork > CERTAIN else [doubts.KEPT_WHOLE]))
        found.append(doubts.MAYBE_ARTWORK)

    pixels, backdrop = picture.pixels[outline.region.slices], outline.backdrop
    working = working_matte(outline.pixels, outline.product, busy=backdrop is None)
    alpha = enlarged_matte(pixels, working)
    own = own_colours(pixels, alpha)
    if backdrop and glass.clear_share(backdrop, working) > LEAST_CLEAR:
        likelihood = models.captions(outline.pixels)["glass"]
        found += [doubts.GLASS] if likelihood > LIKELY else []
        if likelihood > SURE:
            alpha, own = _seen_through(backdrop, working, alpha, own)

    colours = picture.pixels.copy()
    colours[outline.region.slices] = own
    return Matte(
        outline.region.placed(to_depth(alpha, np.uint8), picture.size), colours, tuple(found)
    )


def _whole(photo: Photo, *found: str) -> Matte:
    pixels = photo.picture.pixels
    return Matte(np.full(pixels.shape[:2], 255, np.uint8), pixels, found)


def _fills_the_frame(outline: Outline, frame: Box, whole: Array) -> bool:
    """Whether artwork is the photo itself, and not a thing that stands in it."""
    placed = outline.region.within(frame, size_of(whole))
    product = (
        placed.placed(resize(outline.product.astype(np.float32), placed.size), size_of(whole)) > 0.5
    )
    if not product.any() or border_of(product).mean() > doubts.MOST_CROPPED:
        return True
    if backdrop := Backdrop.behind(whole, product):
        return backdrop.clutter(product) > LEAST_CLUTTER
    oblong = product[Box.around(product).slices].mean() > 0.8
    return not oblong


def _seen_through(
    backdrop: Backdrop, working: Array, alpha: Array, own: Array
) -> tuple[Array, Array]:
    opacity = resize(glass.opacity(backdrop, working), size_of(alpha))
    colours = glass.unmixed(to_float(own), resize(backdrop.plate, size_of(alpha)), opacity)
    alpha = alpha * opacity
    return alpha, np.where(is_mixed(alpha)[..., None], to_depth(colours, own.dtype), own)
