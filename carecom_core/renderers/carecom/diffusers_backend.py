"""The `carecom` renderer outside a graph."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from carecom_core.finishing.look import Look
from carecom_core.imaging.pixels import Array
from carecom_core.imaging.tensors import stacked, to_arrays
from carecom_core.products.product import Product
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.calibration import Switches
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.recipe import Recipe
from carecom_core.renderers.contract import Canvas, Generative


class Painter:
    """A loaded model that encodes each product once."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        recipe: Recipe = Recipe(),
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        from carecom_core.renderers.carecom.model.diffusers_model import (
            DiffusersModel,  # diffusers takes seconds to import.
        )

        self.pipeline = DiffusersModel(checkpoint, recipe.precision)
        self.recipe, self.progress = recipe, progress
        self._features = WeakKeyDictionary[Product, Tensor]()

    def renderer(
        self, adapter: Adapter | None = None, look: Look = Look(), switches: Switches = Switches()
    ) -> Generative:
        def draw(canvases: Sequence[Canvas]) -> list[Array]:
            self.pipeline.use(adapter)
            windows, masks, seeds = stacked(canvases)
            drawn = self.pipeline.draw(
                windows,
                masks,
                Tokens.of(torch.stack([self._encode(canvas.product) for canvas in canvases])),
                seeds,
                self.recipe,
                switches,
                on_step=lambda done, _: self.progress(done, self.recipe.steps),
            )
            return to_arrays(drawn)

        stated = self.pipeline.checkpoint.architecture.stated
        return Generative(draw, stated.resolution, stated.window_context, look)

    def _encode(self, product: Product) -> Tensor:
        if product not in self._features:
            encoder = self.pipeline.encoder
            self._features[product] = encoder.encode(encoder.prepare(product.views))
        return self._features[product]
