"""Everything that follows a generative renderer, in order."""

from dataclasses import replace

import numpy as np

from carecom_core.finishing.colour_lock import lock_colours
from carecom_core.finishing.detail import restore_detail
from carecom_core.finishing.likeness import Likeness
from carecom_core.finishing.look import Look
from carecom_core.finishing.separate import Separation, separate
from carecom_core.finishing.stitch import NOTHING_DRAWN
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array
from carecom_core.products.product import Product


def finish(stitched: Layers, background: Picture, product: Product, look: Look = Look()) -> Layers:
    """Background back, detail back and colour lock. Without a product, what was drawn stays."""
    if not look.background_back:
        return stitched
    found = _separated(stitched, background, product)
    if found is None:
        return _as_drawn(stitched)
    likeness = Likeness.of(found.picture, found.matte, Product((found.view,)))
    picture, detail_flags = restore_detail(found.picture, found.matte, likeness, look.detail_back)
    picture, colour_flags = lock_colours(picture, found.matte, likeness, product, look.colour_lock)
    layers = _layered(stitched, replace(found, picture=picture))
    return layers.flagged(*detail_flags, *colour_flags)


def background_back(stitched: Layers, background: Picture, product: Product) -> Layers:
    """Only the product and its effects; or, if none is found, `stitched` with a flag."""
    return background_back_with_matte(stitched, background, product)[0]


def background_back_with_matte(
    stitched: Layers, background: Picture, product: Product
) -> tuple[Layers, Array]:
    """Also the product's own matte, without shadow or reflection, at the background's size."""
    found = _separated(stitched, background, product)
    if found is None:
        return _as_drawn(stitched), np.zeros(background.size[::-1], np.float32)
    matte = stitched.product.box.placed(found.matte, background.size)
    return _layered(stitched, found), matte


def _separated(stitched: Layers, background: Picture, product: Product) -> Separation | None:
    if NOTHING_DRAWN in stitched.flags:
        return None
    edit = stitched.product
    return separate(edit.colour, background.crop(edit.box), stitched.box.within(edit.box), product)


def _as_drawn(stitched: Layers) -> Layers:
    return stitched if NOTHING_DRAWN in stitched.flags else stitched.flagged(NOTHING_DRAWN)


def _layered(stitched: Layers, found: Separation) -> Layers:
    edit = stitched.product
    shadow, product = found.layers(edit.box, edit.alpha)
    return replace(stitched, product=product, shadow=shadow)
