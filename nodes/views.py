"""From IMAGEs and MASKs to a product's views."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from carecom_core.imaging.masks import clean, fit_mask
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array
from carecom_core.products.cutting.photo import Photo, accompanied, as_companion
from carecom_core.products.cutting.prompts import Prompt
from carecom_core.products.polarity import is_inverted
from carecom_core.products.product import View, require_view_count
from carecom_core.products.views import from_mask, from_transparency, is_opaque
from carecom_core.support.errors import UserError, about

from .host.memory import hosted_cutter
from .sockets import POLARITIES


def to_views(
    pictures: Sequence[Picture],
    masks: Sequence[Array],
    polarity: str,
    hints: Sequence[Prompt] = (),
) -> list[View]:
    """Whatever has neither a mask nor transparency is cut out. A hint overrules both."""
    require_view_count(count := len(pictures))
    if len(masks) not in {0, 1, count}:
        raise UserError(f"there are {count} views and {len(masks)} view masks")
    sources: list[View | Photo] = []
    for index, picture in enumerate(pictures):
        with about(name := f"view {index + 1}"):
            if hints and hints[index]:
                sources.append(Photo.hinted(picture, name, hints[index]))
            else:
                sources.append(
                    _source(picture, name, masks[index % len(masks)] if masks else None, polarity)
                )
    companion = cache(lambda index: as_companion(sources[index]))
    return hosted_cutter().views(
        [accompanied(s, n, count, companion) for n, s in enumerate(sources)]
    )


def _source(picture: Picture, name: str, mask: Array | None, polarity: str) -> View | Photo:
    if mask is None or _is_placeholder(mask, polarity):
        if picture.alpha is None or is_opaque(picture.alpha):
            return Photo(replace(picture, alpha=None), name)
        return from_transparency(picture, picture.alpha, name)
    inverted = (
        is_inverted(mask, picture.pixels)
        if polarity == POLARITIES[0]
        else polarity == POLARITIES[2]
    )
    if inverted:  # As Load Image gives a file's transparency.
        return from_transparency(picture, fit_mask(1 - mask, picture.size), name)
    return from_mask(replace(picture, alpha=None), mask)


def _is_placeholder(mask: Array, polarity: str) -> bool:
    """Load Image gives zeros for a file that is opaque: 64 x 64 of them if it has no alpha at all."""
    if polarity == POLARITIES[1]:
        return mask.shape == (64, 64) and not clean(mask).any()
    return is_opaque(1 - mask)
