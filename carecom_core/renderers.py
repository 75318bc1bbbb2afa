"""The two renderers, behind one interface."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from carecom_core.finishing.exact import render_exact
from carecom_core.finishing.generative import finish
from carecom_core.finishing.layers import Layers
from carecom_core.finishing.look import Look
from carecom_core.finishing.stitch import stitch
from carecom_core.imaging.box import Box
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array
from carecom_core.imaging.product import Product
from carecom_core.imaging.window import Window


class Renderer(Protocol):
    def render(self, product: Product, background: Picture, box: Box, seed: int = 0) -> Layers:
        """`product` fitted inside `box`. It is converted to the background's colour space."""


@dataclass(frozen=True)
class Exact:
    """The hero view's own pixels, matched in light and with a shadow. It needs no model."""

    look: Look = Look()

    def render(self, product: Product, background: Picture, box: Box, seed: int = 0) -> Layers:
        return render_exact(
            product.converted(background.profile).hero, background, box, self.look, seed
        )


@dataclass(frozen=True)
class Generative:
    """Window, draw, stitch and finish, around either UNet."""

    draw: Callable[[Product, Array, Array, int], Array]
    """From the product, the window's pixels, its box mask and a seed, to the drawn window."""
    resolution: int
    context: float
    look: Look = Look()
    fit_box: bool = True
    """Whether to fit the box to the hero's proportions. The model fills whatever box it gets."""

    def render(self, product: Product, background: Picture, box: Box, seed: int = 0) -> Layers:
        box, product = box.inside(background.size), product.converted(background.profile)
        box = box.fitted(product.hero.aspect) if self.fit_box else box
        window = Window.around(box, background.size, self.resolution, self.context)
        drawn = self.draw(product, window.cut(background), window.mask(), seed)
        return finish(stitch(background, window, drawn), background, product, self.look)
