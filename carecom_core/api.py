"""The library's public surface. Importing it does not import torch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from carecom_core.finishing.look import Look
from carecom_core.imaging.box import Box
from carecom_core.imaging.crops import Crop
from carecom_core.imaging.files import read_picture, write_picture
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array
from carecom_core.products.facts import Facts
from carecom_core.products.product import Product, View
from carecom_core.products.reading import read_product
from carecom_core.renderers.carecom.recipe import RECIPES, Recipe
from carecom_core.renderers.contract import Renderer
from carecom_core.renderers.edit.brief import Brief
from carecom_core.renderers.edit.renderer import Edit, EditModel
from carecom_core.renderers.edit.settings import KleinRecipe
from carecom_core.renderers.exact.renderer import Exact
from carecom_core.scene.arranging import Wish, arrange
from carecom_core.scene.groups import group_orders, render_group
from carecom_core.scene.placement import Placement
from carecom_core.scene.scene import Scene, read_scene
from carecom_core.scene.shelf import Shelf
from carecom_core.scene.stage import Stage
from carecom_core.support.errors import UserError
from ftopnet_core.methods import DEFAULT_METHOD, Method

if TYPE_CHECKING:
    from ftopnet_core.placer import Placer
    from ftopnet_core.recogniser import Recogniser

__all__ = [
    "RECIPES",
    "Box",
    "Brief",
    "Composite",
    "Crop",
    "Edit",
    "EditModel",
    "Exact",
    "Facts",
    "Flag",
    "KleinRecipe",
    "Look",
    "Picture",
    "Product",
    "Recipe",
    "Renderer",
    "Scene",
    "Stage",
    "UserError",
    "View",
    "compose",
    "compose_group",
    "load_carecom",
    "load_klein",
    "load_placement",
    "read_picture",
    "read_product",
    "read_scene",
    "write_picture",
]


@dataclass(frozen=True)
class Composite:
    picture: Picture
    layers: Layers
    notes: tuple[str, ...] = ()
    """What was assumed of the product and of the light."""

    @property
    def edit_mask(self) -> Array:
        """(H, W), false wherever the picture is the background's to the bit."""
        return self.layers.edit_mask(self.picture.size)

    def cropped(self, crop: Crop) -> Picture:
        return crop.of(self.picture, self.layers.box)

    @property
    def flags(self) -> tuple[Flag, ...]:
        return self.layers.flags


def compose(
    product: Product,
    background: Picture | Scene,
    where: Box | Placement | None = None,
    renderer: Renderer = Exact(),
    seed: int = 0,
    in_front: Array | None = None,
    models: Placement | None = None,
) -> Composite:
    """Put `product` in a box, or where a placement model says; by default, the shipped one.

    A background from `read_scene` brings its stage. `in_front` is a mask of the background's size,
    1 on things that hide the product. `models` read the plate's light for a box.
    """
    scene = background if isinstance(background, Scene) else Scene(background)
    if in_front is not None:
        scene = replace(scene, mask_in_front=in_front)
    box, models = (where, models) if isinstance(where, Box) else (None, where or models)
    wish = Wish(box, seed, light=renderer.light)
    order = arrange(product, scene, wish, renderer.read_plate, models or _shipped())
    layers = renderer.render(order)
    return Composite(layers.onto(scene.plate), layers, order.notes)


def compose_group(
    products: Sequence[Product],
    background: Picture | Scene,
    box: Box | None = None,
    placement: Placement | None = None,
    renderer: Renderer = Exact(),
    seed: int = 0,
) -> Composite:
    """Two to five products at their true relative sizes. A `box` holds them all."""
    scene = background if isinstance(background, Scene) else Scene(background)
    wish = Wish(box, seed, light=renderer.light)
    orders = group_orders(products, scene, wish, renderer.read_plate, placement or _shipped())
    layers = render_group(renderer, orders)
    notes = tuple(dict.fromkeys(note for order in orders for note in order.notes))
    return Composite(layers.onto(scene.plate), layers, notes)


@cache
def _shipped() -> Placement:
    return load_placement()


def load_carecom(
    checkpoint: Path, adapter: Path | None = None, recipe: Recipe = Recipe(), look: Look = Look()
) -> Renderer:
    """The `carecom` renderer, on diffusers."""
    from carecom_core.renderers.carecom.diffusers_backend import DiffusersBackend
    from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
    from carecom_core.renderers.carecom.renderer import CareCom

    renderer = CareCom(DiffusersBackend(Checkpoint.open(checkpoint), adapter, recipe), look=look)
    renderer.load()
    return renderer


def load_klein(
    folder: Path | None = None, recipe: KleinRecipe = KleinRecipe(), look: Look = Look()
) -> Renderer:
    """The `edit` renderer on FLUX.2 Klein 4B. For a model of your own, give `Edit` an `EditModel`."""
    from carecom_core.renderers.edit.klein import Klein

    renderer = Edit(look, model=Klein(folder, recipe))
    renderer.load()
    return renderer


def load_placement(
    method: Method = DEFAULT_METHOD,
    weights: Path | None = None,
    dinov2: Path | None = None,
    clip: Path | None = None,
) -> Placement:
    """Each model loads when a picture first needs it."""

    @cache
    def placer() -> Placer:
        from ftopnet_core.models import SHIPPED
        from ftopnet_core.placer import Placer

        return Placer(method, weights or SHIPPED, dinov2).fastest()

    @cache
    def recogniser() -> Recogniser:
        from ftopnet_core.models import SHIPPED
        from ftopnet_core.recogniser import Recogniser
        from ftopnet_core.storage import load_kinds

        return Recogniser(load_kinds(weights or SHIPPED), clip).fastest()

    return Placement(placer, recogniser, Shelf(method, weights, dinov2))
