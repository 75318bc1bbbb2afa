"""A view as the foreground encoder expects it: the authors' preparation."""

import numpy as np
from PIL import Image

from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import BILINEAR, Array, limited, size_of, to_depth
from carecom_core.products.product import View

PHOTO_LIMIT = 1024
MARGIN = 10


def prepare_reference(view: View, size: int) -> Array:
    """uint8 (size, size, 3): the product on black, stretched to reach the edges.

    The margin is in pixels of the photo once scaled to `PHOTO_LIMIT`, and is one less at the right
    and bottom. For a product under 100 px it shrinks, or the product would not fill the frame.
    """
    scaled = limited(size_of(view.matte), PHOTO_LIMIT)
    photo = Image.fromarray(to_depth(view.pixels, np.uint8))
    on_black = Image.composite(photo, Image.new("RGB", photo.size), Image.fromarray(view.matte))
    bounds, scale = view.bounds, max(scaled) / max(photo.size)
    x1, y1, x2, y2 = (int(n * scale) for n in (bounds.x1, bounds.y1, bounds.x2 - 1, bounds.y2 - 1))
    margin = min(MARGIN, max(1, round((max(bounds.size) * scale) ** 2 / 1000)))
    crop = Box(x1 - 1, y1 - 1, x2 + 1, y2 + 1).grown(margin - 1, scaled)
    return np.array(on_black.resize(scaled).crop(crop.corners).resize((size, size), BILINEAR))
