"""The `edit` renderer, around any model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from carecom_core.imaging.pixels import Array
from carecom_core.renderers.contract import Identity, Order, Rest
from carecom_core.renderers.edit.brief import Brief
from carecom_core.renderers.edit.fusing import fuse
from carecom_core.renderers.edit.settings import RESOLUTION
from carecom_core.renderers.exact.renderer import Exact


class EditModel(ABC):
    @property
    @abstractmethod
    def identity(self) -> Identity:
        """Whatever about it decides the pixels."""

    def load(self) -> None:  # noqa: B027 - a graph's models are the host's to load.
        """Load any weights now."""

    @abstractmethod
    def draw(self, brief: Brief) -> Array:
        """The window redrawn, (H, W, 3) in [0, 1], at any size of the same shape."""


@dataclass(frozen=True, kw_only=True)
class Edit(Exact):
    """`exact`, and then a model's light, with the background, label and colours put back."""

    views = "all"
    generative = True

    model: EditModel
    resolution: int = RESOLUTION

    @property
    def identity(self) -> Identity:
        own = {"renderer": "edit", "resolution": self.resolution}
        return super().identity | own | self.model.identity

    def load(self) -> None:
        self.model.load()

    def _begin(self, orders: Sequence[Order]) -> list[Rest]:
        briefs = (Brief.of(order, self.look, self.resolution) for order in orders)
        return [partial(fuse, brief, self.model.draw(brief), self.look) for brief in briefs]
