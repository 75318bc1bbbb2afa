"""From what an edit model drew to layers: its light is kept, and its accidents are not."""

from dataclasses import replace

import numpy as np

from carecom_core.finishing.generative import finish
from carecom_core.finishing.look import Look
from carecom_core.finishing.stitch import require_window, stitch
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.pixels import LANCZOS, Array, resize, to_depth, to_float
from carecom_core.products.product import View
from carecom_core.renderers.edit.brief import Brief, visible_bounds
from carecom_core.renderers.edit.comparison import Comparison
from carecom_core.renderers.edit.transfer import transfer


def fuse(brief: Brief, drawn: Array, look: Look = Look()) -> Layers:
    """`drawn` is the window, at any size."""
    require_window(drawn, brief.window)
    if np.array_equal(to_depth(drawn, np.uint8), brief.pixels):
        return brief.rough
    seen = Comparison.of(brief, drawn)
    wants_own_pixels = look.background_back and look.detail_back == 1
    if wants_own_pixels and seen.keeps_outline:
        layers = transfer(brief, seen, look.colour_lock)
    else:
        layers = _as_redrawn(brief, drawn, seen, look)
    return layers.flagged(*seen.motion.flags(brief.window.size))


def _as_redrawn(brief: Brief, drawn: Array, seen: Comparison, look: Look) -> Layers:
    """The model's own product, finished as any generative picture is."""
    shown, cast = to_float(brief.pixels), seen.cast
    drawn = resize(drawn, brief.window.size, LANCZOS)
    drawn = cast.undone(seen.motion.undone(drawn, shown * cast.gain + cast.offset), shown)
    stitched = stitch(brief.plate, brief.window, drawn, also=visible_bounds(brief.rough))
    # Under the scene's light, the pasted view is nearer to the drawing than its photo is.
    body, product = brief.body, brief.product
    pasted = View.of(body.colour, body.alpha, transparent=True)
    views = tuple(pasted if view is product.hero else view for view in product.views)
    return finish(stitched, brief.plate, replace(product, views=views), look)
