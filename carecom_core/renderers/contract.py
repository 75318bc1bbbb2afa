"""The two renderers, behind one interface."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from carecom_core.finishing.generative import finish
from carecom_core.finishing.look import Look
from carecom_core.finishing.stitch import stitch
from carecom_core.imaging.box import Box
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array
from carecom_core.imaging.window import Window
from carecom_core.products.product import Product
from carecom_core.renderers.exact.renderer import render_exact


@dataclass(frozen=True)
class Order:
    """`product` fitted inside `box`. It is converted to the background's colour space."""

    product: Product
    background: Picture
    box: Box
    seed: int = 0
    flags: tuple[Flag, ...] = ()
    """Doubts about the box, which the picture will carry."""


class Renderer(ABC):
    @abstractmethod
    def begin(self, orders: Sequence[Order]) -> list[Callable[[], Layers]]:
        """Do a model's part now, and return the rest of each order, which any thread can do.

        The products must have equally many views.
        """

    def render(self, order: Order) -> Layers:
        return self.begin([order])[0]()


@dataclass(frozen=True)
class Exact(Renderer):
    """The hero view's own pixels, matched in light and with a shadow. It needs no model."""

    look: Look = Look()

    def begin(self, orders: Sequence[Order]) -> list[Callable[[], Layers]]:
        return [partial(self._render, order) for order in orders]

    def _render(self, order: Order) -> Layers:
        hero = order.product.converted(order.background.profile).hero
        layers = render_exact(hero, order.background, order.box, self.look, order.seed)
        return layers.flagged(*order.flags)


@dataclass(frozen=True)
class Canvas:
    """What a model is given to draw on."""

    product: Product
    window: Window
    pixels: Array
    seed: int


@dataclass(frozen=True)
class Generative(Renderer):
    """Window, draw, stitch and finish, around either UNet."""

    draw: Callable[[Sequence[Canvas]], list[Array]]
    resolution: int
    context: float
    look: Look = Look()
    fit_box: bool = True
    """Whether to fit the box to the hero's proportions. The model fills whatever box it gets."""

    def begin(self, orders: Sequence[Order]) -> list[Callable[[], Layers]]:
        # Not in the threads, where orders that share a product would each convert it.
        products = [order.product.converted(order.background.profile) for order in orders]
        with ThreadPoolExecutor() as pool:  # The model waits for these.
            canvases = list(pool.map(self._canvas, orders, products))
        return [
            partial(self._finish, order, canvas, drawn)
            for order, canvas, drawn in zip(orders, canvases, self.draw(canvases), strict=True)
        ]

    def _canvas(self, order: Order, product: Product) -> Canvas:
        background = order.background
        box = order.box.inside(background.size)
        box = box.fitted(product.hero.aspect) if self.fit_box else box
        window = Window.around(box, background.size, self.resolution, self.context)
        return Canvas(product, window, window.cut(background), order.seed)

    def _finish(self, order: Order, canvas: Canvas, drawn: Array) -> Layers:
        stitched = stitch(order.background, canvas.window, drawn)
        return finish(stitched, order.background, canvas.product, self.look).flagged(*order.flags)
