"""Gathering views into products, and products and backgrounds into pairs."""

from typing import Any

from comfy_api.latest import io

from carecom_core.products.product import Product
from carecom_core.support.errors import UserError

from . import sockets
from .base import RowNode, list_schema
from .convert import Colour
from .host.memory import require_room_for


class AddViews(RowNode):
    adds_views = True

    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "AddViews",
            "Add Product Views",
            "Makes a product from IMAGEs, or adds views to one. Chain it for views of mixed sizes.",
            inputs=sockets.product_inputs(),
            outputs=[sockets.PRODUCT.Output("product")],
        )

    @classmethod
    def each(cls, product: Product) -> tuple[Any, ...]:
        return (product,)


class Pair(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "Pair",
            "Pair Products and Backgrounds",
            "Makes every combination, as lists of equal length.",
            inputs=[
                sockets.PRODUCT.Input("product"),
                io.Image.Input("background"),
                io.String.Input("product_name", optional=True, force_input=True),
                io.String.Input("background_name", optional=True, force_input=True),
                sockets.COLOUR.Input("colour", optional=True),
            ],
            outputs=[
                sockets.PRODUCT.Output("product"),
                io.Image.Output("background"),
                sockets.COLOUR.Output("colour"),
                io.String.Output("name", tooltip="product/background, for Save Picture."),
            ],
        )

    @classmethod
    def execute(
        cls, product: list[Product], background: list[Any], **given: list[Any]
    ) -> io.NodeOutput:
        # A lone picture is passed on as it is, so that it keeps its stage.
        frames = [
            f for batch in background for f in (batch.split(1) if len(batch) > 1 else [batch])
        ]
        pixels = len(product) * sum(frame.shape[1] * frame.shape[2] for frame in frames)
        require_room_for(pixels // 2, f"{len(product) * len(frames)} pictures")  # Half is loaded.

        def column(name: str, count: int, default: list[Any]) -> list[Any]:
            if len(values := given.get(name, default)) != count:
                raise UserError(
                    f"{name} has {len(values)} entries, for {count} pictures or products"
                )
            return values

        rows = column(
            "product_name", len(product), [f"product{n + 1}" for n in range(len(product))]
        )
        names = column(
            "background_name", len(frames), [f"background{n + 1}" for n in range(len(frames))]
        )
        colours = column("colour", len(frames), [Colour()] * len(frames))
        pairs = [
            (each, frame, colour, f"{row}/{name}")
            for each, row in zip(product, rows, strict=True)
            for frame, colour, name in zip(frames, colours, names, strict=True)
        ]
        return io.NodeOutput(*map(list, zip(*pairs, strict=True)))
