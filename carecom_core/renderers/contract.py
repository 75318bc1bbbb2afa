"""What every renderer is given, returns and declares. A job knows nothing else of one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

from carecom_core.finishing.look import ReadPlate
from carecom_core.imaging.box import Box
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.layers import Layers
from carecom_core.products.product import Product
from carecom_core.scene.scene import Scene
from carecom_core.scene.stage import StageLight
from ftopnet_core.profile import Stance

Identity = dict[str, Any]
Rest = Callable[[], Layers]
"""What is left of an order once a model has done its part. Any thread can call it."""


@dataclass(frozen=True)
class Order:
    """`product` fitted inside `box`. It is converted to the scene's colour space."""

    product: Product
    scene: Scene
    box: Box
    seed: int = 0
    flags: tuple[Flag, ...] = ()
    """Doubts about the box, which the picture will carry."""
    notes: tuple[str, ...] = ()
    """What was assumed in choosing it."""
    stance: Stance | None = None
    """What placement took the product's to be."""
    light: StageLight = StageLight()
    """What was said of this picture alone."""
    tallness: float | None = None
    """The product's height over its width, if the hero looks down on it and so hides that."""


@dataclass(frozen=True)
class Commission:
    """What a job tells a renderer about one of its products, before any picture of it."""

    product: Path
    digests: Sequence[str]
    """Of the product's files."""
    named: Path | None
    """The file that the job's table gives for it."""
    workshop: Path
    """A folder for what the renderer makes for the product."""
    read: Callable[[], Product] | None
    """None in a dry run, when nothing may be made."""


class Renderer(ABC):
    views: ClassVar[Literal["hero", "all"]]
    """Which of a product's views it draws from. No others need be read."""
    generative: ClassVar[bool]

    @property
    @abstractmethod
    def identity(self) -> Identity:
        """Whatever about it decides the pixels. A change makes a job's pictures due again."""

    @property
    def batch_size(self) -> int:
        """How many orders `begin` is best given together."""
        return 1

    @property
    def read_plate(self) -> ReadPlate | None:
        """When it wants a scene's `setting`, and the view that suits it. None has no use for them."""
        return None

    @property
    def light(self) -> StageLight:
        """What its own options say of the light."""
        return StageLight()

    def load(self) -> None:  # noqa: B027 - a renderer without a model has nothing to do.
        """Load any model now, so that a failure is not blamed on the first order."""

    def tailoring(self, commission: Commission) -> Path | None:
        """The file, found or made, that tailors this renderer to one product, if there is one."""
        return None

    def tailored(self, file: Path) -> Renderer:
        """This renderer with a file from `tailoring`. It checks the file, and loads no model."""
        return self

    def begin(self, orders: Sequence[Order]) -> list[Rest]:
        """Do a model's part now, and return the rest of each order.

        The products must have equally many views.
        """
        rests = self._begin(orders)
        return [partial(self._deliver, *each) for each in zip(orders, rests, strict=True)]

    def render(self, order: Order) -> Layers:
        return self.begin([order])[0]()

    @abstractmethod
    def _begin(self, orders: Sequence[Order]) -> list[Rest]:
        """As `begin`, without regard to flags or to things in front."""

    def _deliver(self, order: Order, rest: Rest) -> Layers:
        drawn_from = order.product.hero if self.views == "hero" else order.product
        return delivered(replace(rest(), generated=self.generative), order, drawn_from.flags)


def delivered(layers: Layers, order: Order, doubts: Sequence[Flag]) -> Layers:
    """With the order's flags and these, clear of the keep-out area, and behind what is in front."""
    layers = layers.flagged(*order.flags, *doubts)
    if (keep_out := order.scene.keep_out) is not None:
        shadow = layers.shadow
        alpha = shadow.alpha * (1 - keep_out[shadow.box.slices])
        layers = replace(layers, shadow=replace(shadow, alpha=alpha))
    in_front = order.scene.in_front
    return layers if in_front is None else layers.behind(in_front)
