"""The renderers, each as one node. The `edit` renderer's other half is Stitch Window."""

from dataclasses import replace
from typing import Any

import comfy.sd
from comfy.model_patcher import ModelPatcher
from comfy_api.latest import io

from carecom_core.finishing.look import Look
from carecom_core.imaging.box import Box
from carecom_core.products.product import Product
from carecom_core.renderers.carecom.renderer import CareCom
from carecom_core.renderers.contract import Order
from carecom_core.renderers.edit.brief import GRID, Brief
from carecom_core.renderers.edit.settings import LEAST_RESOLUTION, MOST_RESOLUTION, RESOLUTION
from carecom_core.renderers.exact.renderer import Exact
from carecom_core.scene.arranging import UNREAD, Wish, arrange
from carecom_core.scene.scene import Scene
from carecom_core.support.errors import UserError
from ftopnet_core.methods import DEFAULT_METHOD

from . import sockets
from .base import RowNode, list_schema
from .convert import composite, source_outputs
from .host.backend import HostBackend
from .host.binding import binding_of
from .host.memory import hosted_placement
from .host.progress import tell
from .host.references import References
from .host.sampling import Sampler

IN_FRONT = "White on things in the background that stand in front of the product."
UNREAD_ADVICE = f"{UNREAD}; set read_plate to always, which downloads the model that reads it"


class CompositeSampler(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "Sampler",
            "Multi-Ref Composite Sampler",
            "Redraws the product in a window around the box, and stitches it back at full size.",
            inputs=[
                io.Model.Input("model", lazy=True),
                io.Vae.Input("vae", lazy=True),
                sockets.REFERENCES.Input("references", lazy=True),
                io.Image.Input("background"),
                sockets.seed_input(),
                *sockets.sampler_inputs(),
                io.Boolean.Input(
                    "fit_box", default=True, tooltip="Fit the box to the hero view's proportions."
                ),
                *sockets.finishing_inputs(),
                sockets.strength_input("colour_lock", "Hold the product's own colours."),
                *sockets.place_inputs(),
                io.Mask.Input("in_front", optional=True, tooltip=IN_FRONT),
            ],
            outputs=sockets.composite_outputs(),
        )

    @classmethod
    def check_lazy_status(cls, **inputs: list[Any]) -> list[str]:
        """A bad box is reported before any model loads, and a wrong model before any encoding."""
        if inputs["model"][0] is None:
            cls.rows(inputs)
            return ["model"]
        for model in inputs["model"]:
            binding_of(model)
        return [name for name in ("vae", "references") if inputs[name][0] is None]

    @classmethod
    def each(
        cls,
        model: ModelPatcher,
        vae: comfy.sd.VAE,
        references: References,
        scene: Scene,
        seed: int,
        fit_box: bool,
        finish: bool,
        detail_back: float,
        colour_lock: float,
        box: Box,
        **sampler: Any,
    ) -> tuple[Any, ...]:
        look = Look(background_back=finish, detail_back=detail_back, colour_lock=colour_lock)
        backend = HostBackend(model, vae, lambda _: references.encoded, Sampler(**sampler))
        renderer = CareCom(backend, look=look, fit_box=fit_box)
        return composite(renderer.render(Order(references.product, scene, box, seed)), scene.plate)


class ExactComposite(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "Exact",
            "Exact Composite",
            "Sets the hero view's own pixels into the scene, with the scene's light and shadows.",
            inputs=[
                io.Image.Input("background"),
                *sockets.exact_inputs(),
                sockets.seed_input(),
                *sockets.product_inputs(),
                *sockets.place_inputs(),
                io.Mask.Input("in_front", optional=True, tooltip=IN_FRONT),
                *sockets.light_inputs(),
            ],
            outputs=sockets.composite_outputs(),
        )

    @classmethod
    def each(
        cls,
        product: Product,
        scene: Scene,
        seed: int,
        box: Box,
        **look: Any,
    ) -> tuple[Any, ...]:
        renderer = Exact(sockets.look_of(look))
        return composite(renderer.render(_order(renderer, product, scene, box, seed)), scene.plate)


class EditSource(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        views = [io.Image.Output(f"view_{n + 1}") for n in range(sockets.SOURCE_VIEWS)]
        return list_schema(
            "EditSource",
            "Edit Source",
            "Gives an edit model the exact picture's window and the product's views, to fuse them.",
            inputs=[
                io.Int.Input(
                    "resolution",
                    default=RESOLUTION,
                    min=LEAST_RESOLUTION,
                    max=MOST_RESOLUTION,
                    step=GRID,
                    tooltip="The side of a square as large as the window.",
                ),
                sockets.seed_input(),
                io.Image.Input("background", optional=True, tooltip="A catalogue gives its own."),
                *sockets.product_inputs(),
                *sockets.place_inputs(),
                io.Mask.Input("in_front", optional=True, tooltip=IN_FRONT),
                *sockets.advanced(sockets.exact_inputs()),
                *sockets.light_inputs(),
            ],
            outputs=[
                io.Image.Output("image", tooltip="The rough window."),
                io.Mask.Output(
                    "mask", tooltip="For a noise mask: the product, and room for its shadow."
                ),
                *views,
                io.Int.Output("seed"),
                io.Int.Output("width"),
                io.Int.Output("height"),
                sockets.WINDOW.Output("window", tooltip="For Stitch Window."),
            ],
        )

    @classmethod
    def execute(cls, **inputs: list[Any]) -> io.NodeOutput:
        if "background" not in inputs:
            raise UserError(
                "connect a background, or let only Catalogue Run use what this node leads to"
            )
        return super().execute(**inputs)

    @classmethod
    def each(
        cls, product: Product, scene: Scene, seed: int, box: Box, resolution: int, **look: Any
    ) -> tuple[Any, ...]:
        rough = Exact(sockets.look_of(look))
        order = _order(rough, product, scene, box, seed)
        return source_outputs(Brief.of(order, rough.look, resolution))


def _order(renderer: Exact, product: Product, scene: Scene, box: Box, seed: int) -> Order:
    # The box was made for the hero, so no other view takes its place.
    product, wish = replace(product, hero_is_named=True), Wish(box, seed, light=renderer.light)
    order = arrange(product, scene, wish, renderer.read_plate, hosted_placement(DEFAULT_METHOD))
    if order.notes:
        tell(UNREAD_ADVICE)
    return order
