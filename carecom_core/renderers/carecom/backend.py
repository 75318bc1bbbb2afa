"""What the `carecom` renderer needs of a UNet, whether diffusers' or the host's."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from torch import Tensor

from carecom_core.imaging.pixels import Array
from carecom_core.imaging.tensors import to_batch
from carecom_core.products.product import Product
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.renderers.contract import Identity
from carecom_core.renderers.windowed import Canvas

Features = TypeVar("Features")


class Backend(ABC, Generic[Features]):
    """A model that encodes each product once."""

    def __init__(
        self, base: Checkpoint, adapter: Adapter | None, identity: Identity, batch_size: int
    ) -> None:
        self.base, self.adapter, self.identity, self.batch_size = (
            base,
            adapter,
            identity,
            batch_size,
        )
        self._features = WeakKeyDictionary[Product, Features]()

    def draw(self, canvases: Sequence[Canvas], adapter: Adapter | None = None) -> list[Array]:
        """With `adapter` in place of the backend's own, if one is given."""
        for canvas in canvases:
            if canvas.product not in self._features:
                self._features[canvas.product] = self.encode(canvas.product)
        return self.sample(
            to_batch([canvas.pixels for canvas in canvases]),
            to_batch([canvas.window.mask() for canvas in canvases]),
            [self._features[canvas.product] for canvas in canvases],
            [canvas.seed for canvas in canvases],
            adapter,
        )

    def load(self) -> None:
        """Load the model, if it is not loaded yet."""

    @abstractmethod
    def encode(self, product: Product) -> Features: ...

    @abstractmethod
    def sample(
        self,
        windows: Tensor,
        masks: Tensor,
        features: list[Features],
        seeds: list[int],
        adapter: Adapter | None,
    ) -> list[Array]: ...

    @abstractmethod
    def finetune(self, product: Product, out: Path, settings: Settings) -> None:
        """Train an adapter into `out`, starting from the backend's own."""
