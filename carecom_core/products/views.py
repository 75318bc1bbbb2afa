"""A picture as a view, by the transparency or the mask that came with it. No model is needed."""

from dataclasses import replace

from carecom_core.imaging.box import Box
from carecom_core.imaging.masks import border_of
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, to_float
from carecom_core.products.product import View
from carecom_core.products.transparency import without_surround
from carecom_core.support.errors import UserError

SMALLEST = 3
"""Pixels along a product's longer side."""


def is_opaque(alpha: Array | None) -> bool:
    """A stray pixel, or a level or two everywhere, does not make a photo a cut-out."""
    return alpha is None or bool((to_float(alpha) < 0.9).mean() < 0.0005)


def from_transparency(picture: Picture, alpha: Array, name: str) -> View:
    pixels, alpha, doubtful = without_surround(picture.pixels, alpha)
    view = _checked(View.of(pixels, alpha, transparent=True), picture)
    return view.doubted(name, ["some of the shadow that came with it may remain"] * doubtful)


def from_mask(picture: Picture, mask: Array) -> View:
    """`mask` is white on the product."""
    return _checked(
        View.of(picture.pixels, mask, transparent=not is_opaque(picture.alpha)), picture
    )


def is_painted_over(picture: Picture, alpha: Array) -> bool:
    """Whether a mask editor made the hole: a whole photo is there, and the hole is no window."""
    hole = to_float(alpha) < 0.5
    if not hole.any() or border_of(hole).any() or hole[Box.around(hole).slices].mean() > 0.95:
        return False
    return bool(hole.mean() > 0.01 and to_float(picture.pixels[hole]).std(axis=0).max() > 0.03)


def _checked(view: View, picture: Picture) -> View:
    width, height = view.bounds.size
    if max(width, height) < SMALLEST:
        raise UserError(f"the product is {width} x {height} pixels, too small to draw")
    return replace(view, profile=picture.profile)
