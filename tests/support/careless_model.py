"""A stand-in for an edit model, with the faults that artists report and no skill at all."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carecom_core.imaging.pixels import blur, mix, resize, to_float
from carecom_core.renderers.edit.renderer import EditModel

YELLOW = (1.05, 1.0, 0.86)


def moved(picture, shift=(0, 0), zoom=1.0):
    """Zoomed about its centre, and then shifted right and down."""
    centre = (np.array(picture.shape[:2]) - 1) / 2
    offset = centre - (centre + shift[::-1]) / zoom
    planes = np.moveaxis(picture, 2, 0)
    return np.dstack(
        [
            ndimage.affine_transform(p, [1 / zoom] * 2, offset, order=1, mode="nearest")
            for p in planes
        ]
    )


def jumbled(picture, rng, reach, grain):
    shifts = [blur(rng.standard_normal(picture.shape[:2], np.float32), grain) for _ in range(2)]
    at = np.indices(picture.shape[:2]) + np.stack([reach * s / s.std() for s in shifts])
    planes = np.moveaxis(picture, 2, 0)
    return np.dstack([ndimage.map_coordinates(p, at, order=1, mode="nearest") for p in planes])


def product_matte(brief):
    """In the window."""
    rough, window = brief.rough, brief.window
    size = brief.plate.size
    matte = rough.product.box.placed(rough.product.alpha, size) * rough.box.mask(size)
    return resize(matte[window.region.slices], window.size)


@dataclass(frozen=True)
class Careless(EditModel):
    """Lengths are in pixels of a window of 1,024."""

    shift: tuple = (11, -8)
    zoom: float = 1.02
    tint: tuple = YELLOW
    softness: float = 1.5
    scramble: float = 2.5
    paint: object = None
    """Draws something first, given the window and the brief."""

    @property
    def identity(self):
        return {"model": "careless"}

    def draw(self, brief):
        picture, unit = to_float(brief.pixels), brief.resolution / 1024
        if self.paint:
            picture = self.paint(picture, brief)
        if reach := self.scramble * unit:
            inside = ndimage.minimum_filter(product_matte(brief), round(4 * reach) + 1)
            rng = np.random.default_rng(brief.order.seed)
            picture = mix(picture, jumbled(picture, rng, reach, reach), inside)
        picture = moved(
            blur(picture, self.softness * unit), np.multiply(self.shift, unit), self.zoom
        )
        return (picture * np.float32(self.tint)).clip(0, 1)
