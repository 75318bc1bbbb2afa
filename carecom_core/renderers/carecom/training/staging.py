"""Surroundings for a view that has none, so that a model does not learn its backdrop."""

import random
from dataclasses import replace

import numpy as np

from carecom_core.finishing.look import Look
from carecom_core.imaging.box import Box
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import LANCZOS, Array, mix, ramp, resize, to_depth
from carecom_core.lab.studio.world import bare_table
from carecom_core.products.product import Product, View
from carecom_core.renderers.contract import Order
from carecom_core.renderers.exact.renderer import render_exact
from carecom_core.scene.scene import Scene

LARGEST = 1024


def set_in_a_scene(view: View, rng: random.Random) -> View:
    """The view on a rendered table before a mottled wall, with a shadow. Each call differs."""
    extent = min(max(*view.bounds.size, 24), LARGEST * 2 // 5)
    side = extent * 5 // 2
    noise = np.random.default_rng(rng.getrandbits(32))
    table = resize(bare_table("stage", rng.getrandbits(32), min(side, 192)), (side, side), LANCZOS)
    horizon = rng.uniform(-0.2, 0.55) * side
    above = ramp(np.arange(side, dtype=np.float32), horizon + 2, horizon - 2)[:, None]
    wall = noise.uniform(0.1, 0.9) + noise.normal(0, 0.08, 3) + _mottle(noise, side, 0.25)
    pixels = mix(table + _mottle(noise, side, 0.08), wall, above)
    plate = Picture(to_depth(pixels, np.uint8))
    corner = (side - extent) // 2
    look = Look(shadow_direction=rng.uniform(-100, 100), shadow_softness=rng.random())
    box = Box(corner, corner, corner + extent, corner + extent)
    layers = render_exact(Order(Product((replace(view, profile=None),)), Scene(plate), box), look)
    return View.of(layers.onto(plate).pixels, layers.box.placed(layers.product.alpha, plate.size))


def _mottle(noise: np.random.Generator, side: int, most: float) -> Array:
    """Blotches at every scale, mostly of brightness."""
    octaves = [
        resize(
            noise.normal(size=(cells, cells, 1)) + noise.normal(0, 0.3, (cells, cells, 3)),
            (side, side),
        )
        / cells**0.5
        for cells in (3, 9, 27, 81)
    ]
    return noise.uniform(0, most) * np.sum(octaves, axis=0)
