"""The `carecom` renderer outside a graph."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from carecom_core.finishing.look import Look
from carecom_core.imaging.pixels import Array
from carecom_core.imaging.product import Product
from carecom_core.imaging.reference import prepare_reference
from carecom_core.model.adapter import Adapter
from carecom_core.model.calibration import Switches
from carecom_core.model.checkpoint import Checkpoint
from carecom_core.model.recipe import Recipe
from carecom_core.model.tensors import to_arrays, to_batch
from carecom_core.model.tokens import Tokens
from carecom_core.renderers import Generative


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
        self._tokens = WeakKeyDictionary[Product, Tokens]()

    def renderer(
        self, adapter: Adapter | None = None, look: Look = Look(), switches: Switches = Switches()
    ) -> Generative:
        def draw(product: Product, window: Array, mask: Array, seed: int) -> Array:
            self.pipeline.use(adapter)
            drawn = self.pipeline.draw(
                to_batch([window]),
                to_batch([mask]),
                self._encode(product),
                [seed],
                self.recipe,
                switches,
                on_step=lambda done, _: self.progress(done, self.recipe.steps),
            )
            return to_arrays(drawn)[0]

        stated = self.pipeline.checkpoint.architecture.stated
        return Generative(draw, stated.resolution, stated.window_context, look)

    def _encode(self, product: Product) -> Tokens:
        if product not in self._tokens:
            size = self.pipeline.encoder.reference_size
            prepared = [prepare_reference(view, size) for view in product.views]
            self._tokens[product] = self.pipeline.encode(prepared)
        return self._tokens[product]
