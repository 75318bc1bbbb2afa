"""Groups and crops."""

from typing import Any

from comfy_api.latest import io

from carecom_core.imaging.crops import Crop
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.picture import Picture
from carecom_core.renderers.exact.renderer import Exact
from carecom_core.scene.arranging import Wish
from carecom_core.scene.groups import group_orders, render_group
from carecom_core.scene.scene import Scene
from ftopnet_core.methods import DEFAULT_METHOD

from . import sockets
from .base import RowNode, list_schema
from .convert import Colour, composite, in_colour, stage_of, to_box, to_tensor
from .host.memory import hosted_placement


class Group(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "Group",
            "Group Composite",
            "Sets two to five products into each background together, at their true relative sizes.",
            inputs=[
                sockets.PRODUCT.Input(
                    "products", tooltip="A folder of products, from Load Products."
                ),
                io.Image.Input("background"),
                sockets.seed_input(),
                sockets.COLOUR.Input("colour", optional=True, tooltip="The background's."),
                sockets.box_input("Holds the whole group. Without it, a place is found."),
            ],
            outputs=sockets.composite_outputs(),
        )

    @classmethod
    def execute(cls, **inputs: list[Any]) -> io.NodeOutput:
        return super().execute(**inputs | {"products": [inputs["products"]]})

    @classmethod
    def each(
        cls,
        products: list[Any],
        background: Picture,
        seed: int,
        colour: Colour = Colour(),
        box: dict[str, float] | None = None,
    ) -> tuple[Any, ...]:
        orders = group_orders(
            [in_colour(product, colour.profile) for product in products],
            Scene(background, stage=stage_of(background)),
            Wish(to_box(box, None, background.size) if box else None, seed),
            Exact().read_plate,
            hosted_placement(DEFAULT_METHOD),
        )
        return composite(render_group(Exact(), orders), background)


class CropAround(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "Crop",
            "Crop Around Product",
            "Cuts another shape or size from a composite, with the product whole and well placed.",
            inputs=[
                io.Image.Input("image"),
                sockets.LAYERS.Input("layers", tooltip="They say where the product is."),
                io.String.Input("shape", default="4:5", tooltip="Such as 1:1, 16:9 or 1080x1350."),
            ],
            outputs=[io.Image.Output("image")],
        )

    @classmethod
    def each(cls, image: Picture, layers: tuple[Layers, Picture], shape: str) -> tuple[Any, ...]:
        subject = layers[0].box.within(layers[1].frame, image.size)
        return (to_tensor(Crop.parse(shape).of(image, subject).channels()),)
