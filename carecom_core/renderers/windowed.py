"""What generative renderers share: cut a window, draw, stitch and finish."""

from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from carecom_core.finishing.generative import finish
from carecom_core.finishing.look import Look
from carecom_core.finishing.stitch import stitch
from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.pixels import Array
from carecom_core.imaging.window import Window
from carecom_core.products.product import Product
from carecom_core.renderers.contract import Order, Renderer, Rest


@dataclass(frozen=True)
class Canvas:
    """What a model is given to draw on."""

    product: Product
    window: Window
    pixels: Array
    seed: int


@dataclass(frozen=True, kw_only=True)
class Windowed(Renderer):
    views = "all"
    generative = True

    look: Look = Look()
    fit_box: bool = True
    """Whether to fit the box to the hero's proportions. The model fills whatever box it gets."""

    @abstractmethod
    def window(self, box: Box, picture: Size) -> Window: ...

    @abstractmethod
    def draw(self, canvases: Sequence[Canvas]) -> list[Array]: ...

    def _begin(self, orders: Sequence[Order]) -> list[Rest]:
        # Not in the threads, where orders that share a product would each convert it.
        products = [order.product.converted(order.scene.plate.profile) for order in orders]
        with ThreadPoolExecutor() as pool:  # The model waits for these.
            canvases = list(pool.map(self._canvas, orders, products))
        return [
            partial(self._finish, order, canvas, drawn)
            for order, canvas, drawn in zip(orders, canvases, self.draw(canvases), strict=True)
        ]

    def _canvas(self, order: Order, product: Product) -> Canvas:
        plate = order.scene.plate
        box = order.box.inside(plate.size)
        box = box.fitted(product.hero.aspect) if self.fit_box else box
        window = self.window(box, plate.size)
        return Canvas(product, window, window.cut(plate), order.seed)

    def _finish(self, order: Order, canvas: Canvas, drawn: Array) -> Layers:
        plate = order.scene.plate
        return finish(stitch(plate, canvas.window, drawn), plate, canvas.product, self.look)
