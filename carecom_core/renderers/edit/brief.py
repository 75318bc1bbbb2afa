"""What an edit model is given for one picture."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from PIL import Image

from carecom_core.finishing.look import Look
from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.layers import Layer, Layers
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import EMPTY_LEVEL, LANCZOS, Array, mix, to_depth
from carecom_core.imaging.window import Window
from carecom_core.products.product import Product, View
from carecom_core.renderers.contract import Order
from carecom_core.renderers.edit.settings import RESOLUTION
from carecom_core.renderers.exact.renderer import render_exact

GRID = 16
"""Pixels to a latent cell's side, in FLUX.2 and in Qwen-Image's transformer."""
SHAPES = (1024, 1024), (1184, 880), (1360, 768), (1632, 640)
"""At `RESOLUTION`, and upright too. Neither Klein's pipeline nor Qwen's encoder rescales these."""
ROOM = 0.25
"""Around the product, for a shadow or reflection of the model's own, as a share of its longer side."""
CONTEXT = 0.2
"""Around that room, in the same units: the background by which drift is measured."""
VIEW_FILL = 0.9
"""The share of a view's square that the product spans."""
VIEW_BACKDROP = 0.85
"""A light grey, against which white products keep their outline."""


@dataclass(frozen=True, eq=False)
class Brief:
    """Its pictures have 8 bits, so that a graph and a pipeline see the same numbers."""

    order: Order
    product: Product
    """In the plate's colours."""
    rough: Layers
    """What `exact` drew."""
    window: Window
    pixels: Array
    """The plate with `rough` on it, in the window."""
    room: Box
    """The part of the plate in which the model may draw."""
    resolution: int

    @classmethod
    def of(cls, order: Order, look: Look = Look(), resolution: int = RESOLUTION) -> Brief:
        plate, rough = order.scene.plate, render_exact(order, look)
        unit = max(rough.box.size)
        room = rough.box.grown(round(ROOM * unit), plate.size).joined(visible_bounds(rough))
        wanted = room.grown(round(CONTEXT * unit), plate.size)
        window = Window.holding(rough.box, wanted, plate.size, _sizes(resolution))
        pixels = _shown(rough, plate, window)
        product = order.product.converted(plate.profile)
        return cls(order, product, rough, window, pixels, room, resolution)

    @property
    def plate(self) -> Picture:
        return self.order.scene.plate

    @property
    def body(self) -> Layer:
        """The pasted product, without the reflection below it."""
        product = self.rough.product
        box = product.box.common(self.rough.box) or product.box
        part = box.within(product.box).slices
        return Layer(box, product.colour[part], product.alpha[part])

    def mask(self) -> Array:
        """1 over the room, in whole cells of the latent grid."""
        inner = self.room.within(self.window.region, self.window.size)
        x1, y1 = (n // GRID * GRID for n in (inner.x1, inner.y1))
        x2, y2 = (-(-n // GRID) * GRID for n in (inner.x2, inner.y2))
        return Box(x1, y1, x2, y2).mask(self.window.size)

    def views(self, count: int) -> list[Array]:
        """Squares of one size. The pasted view is first, and the last repeats if there are too few."""
        hero = self.product.hero
        ranked = [hero, *(view for view in self.product.views if view is not hero)]
        squares = [_square(view, _on_grid(self.resolution)) for view in ranked[:count]]
        return squares + squares[-1:] * (count - len(squares))


def visible_bounds(layers: Layers) -> Box:
    """Of the product with its shadow and reflection."""
    bounds = layers.box
    for layer in layers.stack:
        if (visible := layer.alpha > EMPTY_LEVEL).any():
            bounds = bounds.joined(Box.around(visible).moved(layer.box.x1, layer.box.y1))
    return bounds


def _shown(rough: Layers, plate: Picture, window: Window) -> Array:
    """Painted in 8 bits, so that a plate gives the same numbers from a file and from a graph."""
    layers = [layer for layer in rough.stack if layer.alpha.any()]
    part = reduce(Box.joined, (layer.box for layer in layers), window.region)
    canvas = Picture(np.array(to_depth(plate.flattened(part), np.uint8)))
    for layer in layers:
        replace(layer, box=layer.box.within(part)).paint(canvas)
    region = Image.fromarray(canvas.pixels[window.region.within(part).slices])
    return np.array(region.resize(window.size, LANCZOS, reducing_gap=3))


def _sizes(resolution: int) -> list[Size]:
    scale = resolution / RESOLUTION
    wide = [(_on_grid(width * scale), _on_grid(height * scale)) for width, height in SHAPES]
    return wide + [(height, width) for width, height in wide]


def _on_grid(length: float) -> int:
    return max(1, round(length / GRID)) * GRID


def _square(view: View, side: int) -> Array:
    scale = VIEW_FILL * side / max(view.bounds.size)
    width, height = (max(1, round(n * scale)) for n in view.bounds.size)
    rgba = view.cutout.rgba((width, height))
    place = Box(0, 0, width, height).moved((side - width) // 2, (side - height) // 2)
    square = np.full((side, side, 3), round(255 * VIEW_BACKDROP), np.uint8)
    square[place.slices] = to_depth(mix(VIEW_BACKDROP, rgba[..., :3], rgba[..., 3]), np.uint8)
    return square
