"""Boxes drawn on a background, to look at."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, to_depth
from carecom_core.scene.places import Place

PREVIEW_SIZE = 1024


def draw_places(background: Picture, places: list[Place]) -> Array:
    """uint8, at most `PREVIEW_SIZE` a side. The best box is green; each has its rank and score."""
    preview = Image.fromarray(to_depth(background.thumbnail(PREVIEW_SIZE), np.uint8))
    draw, line = ImageDraw.Draw(preview), max(1, max(preview.size) // 250)
    font = ImageFont.load_default(6 * line + 4)
    for rank, place in reversed(list(enumerate(places, start=1))):
        box, colour = (
            place.box.within(background.frame, preview.size),
            "lime" if rank == 1 else "yellow",
        )
        draw.rectangle((box.x1, box.y1, box.x2 - 1, box.y2 - 1), outline=colour, width=line)
        corner = box.x1 + 2 * line, box.y1 + line
        draw.text(
            corner, f"{rank}: {place.score:.2f}", colour, font, stroke_width=1, stroke_fill="black"
        )
    return np.array(preview)
