"""Everything that follows a generative renderer, in order."""

from dataclasses import replace

from carecom_core.finishing.colour_lock import lock_colours
from carecom_core.finishing.detail import restore_detail
from carecom_core.finishing.likeness import Likeness
from carecom_core.finishing.look import Look
from carecom_core.finishing.separate import separate
from carecom_core.finishing.stitch import NOTHING_DRAWN
from carecom_core.imaging.layers import Layer, Layers
from carecom_core.imaging.picture import Picture
from carecom_core.products.product import Product


def finish(stitched: Layers, background: Picture, product: Product, look: Look = Look()) -> Layers:
    """Background back, detail back and colour lock. Without a product, what was drawn stays."""
    if not look.background_back:
        return stitched
    layers = background_back(stitched, background, product)
    layer = layers.product
    if NOTHING_DRAWN in layers.flags:
        return layers
    likeness = Likeness.of(layer.colour, layer.alpha, product)
    colour, detail_flags = restore_detail(layer.colour, layer.alpha, likeness, look.detail_back)
    colour, colour_flags = lock_colours(colour, layer.alpha, likeness, product, look.colour_lock)
    return replace(layers, product=replace(layer, colour=colour)).flagged(
        *detail_flags, *colour_flags
    )


def background_back(stitched: Layers, background: Picture, product: Product) -> Layers:
    """Only the product and its shadow; or, if none is found, `stitched` with a flag."""
    edit = stitched.product
    if NOTHING_DRAWN in stitched.flags:
        return stitched
    found = separate(edit.colour, background.crop(edit.box), stitched.box.within(edit.box), product)
    if found is None:
        return stitched.flagged(NOTHING_DRAWN)
    return replace(
        stitched,
        product=replace(edit, alpha=found.matte * edit.alpha),
        shadow=Layer.black(edit.box, found.shadow * edit.alpha),
    )
