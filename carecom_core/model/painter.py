"""The `carecom` renderer outside a graph."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from carecom_core.finishing.look import Look
from carecom_core.imaging.pixels import Array
from carecom_core.imaging.product import Product
from carecom_core.model.adapter import Adapter
from carecom_core.model.calibration import Switches
from carecom_core.model.checkpoint import Checkpoint
from carecom_core.model.recipe import Recipe
from carecom_core.model.tensors import to_arrays, to_batch
from carecom_core.model.tokens import Tokens
from carecom_core.renderers import Canvas, Generative


def pictures_at_once(device: torch.device) -> int:
    """One picture leaves much of a large card idle. Elsewhere, a batch only takes memory."""
    large = device.type == "cuda" and torch.cuda.get_device_properties(device).total_memory > 15e9
    return 8 if large else 1


class Painter:
    """A loaded model that encodes each product once."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        recipe: Recipe = Recipe(),
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        from carecom_core.model.pipeline import Pipeline  # diffusers takes seconds to import.

        self.pipeline = Pipeline(checkpoint, recipe.precision)
        self.recipe, self.progress = recipe, progress
        self._features = WeakKeyDictionary[Product, Tensor]()

    def renderer(
        self, adapter: Adapter | None = None, look: Look = Look(), switches: Switches = Switches()
    ) -> Generative:
        def draw(canvases: Sequence[Canvas]) -> list[Array]:
            self.pipeline.use(adapter)
            drawn = self.pipeline.draw(
                to_batch([canvas.pixels for canvas in canvases]),
                to_batch([canvas.window.mask() for canvas in canvases]),
                Tokens.of(torch.stack([self._encode(canvas.product) for canvas in canvases])),
                [canvas.seed for canvas in canvases],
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
