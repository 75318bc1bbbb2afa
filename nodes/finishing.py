"""Finishing, for a picture from any model."""

from dataclasses import replace
from typing import Any, ClassVar

from comfy_api.latest import io

from carecom_core.finishing.colour_lock import lock_colours
from carecom_core.finishing.detail import restore_detail
from carecom_core.finishing.generative import background_back_with_matte
from carecom_core.finishing.likeness import Likeness
from carecom_core.finishing.stitch import NOTHING_DRAWN, as_edit
from carecom_core.imaging.box import Box
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array
from carecom_core.products.product import Product
from carecom_core.support.errors import UserError

from . import sockets
from .base import RowNode, list_schema
from .convert import composite, optional_mask, to_tensor, to_text

Retouched = tuple[Array, tuple[Flag, ...]]


class BackgroundBack(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "BackgroundBack",
            "Background Back",
            "Returns everything but the product and its shadow to the original pixels.",
            inputs=[
                io.Image.Input("image", tooltip="What a model drew, at the background's size."),
                io.Image.Input("background"),
                *sockets.product_inputs(),
                *sockets.place_inputs(),
            ],
            outputs=[*sockets.composite_outputs(), io.Mask.Output("product_mask")],
        )

    @classmethod
    def each(
        cls,
        image: Picture,
        background: Picture,
        product: Product,
        box: Box,
    ) -> tuple[Any, ...]:
        if image.size != background.size:
            raise UserError(f"the image is {image.size} and the background {background.size}")
        edit = as_edit(background, image, box)
        layers, matte = background_back_with_matte(edit, background, product)
        return *composite(layers, background), to_tensor(matte)


class _Retouch(RowNode):
    """A step that changes the product's pixels alone."""

    naming: ClassVar[tuple[str, str, str]]

    @classmethod
    def step(cls, pixels: Array, matte: Array, product: Product, strength: float) -> Retouched:
        raise NotImplementedError

    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            *cls.naming,
            inputs=[
                io.Image.Input("image"),
                io.Mask.Input("product_mask", tooltip="White on the drawn product."),
                sockets.strength_input("strength", "0 changes nothing, and only checks."),
                *sockets.product_inputs(),
            ],
            outputs=[io.Image.Output("image"), io.String.Output("flags")],
        )

    @classmethod
    def each(
        cls, image: Picture, product_mask: Array, strength: float, product: Product
    ) -> tuple[Any, ...]:
        matte = optional_mask("product_mask", product_mask, image.size)
        if matte is None or matte.max() <= 0.5:
            return to_tensor(image.channels()), NOTHING_DRAWN.message
        pixels, flags = cls.step(image.pixels, matte, product, strength)
        return to_tensor(replace(image, pixels=pixels).channels()), to_text(flags)


class DetailBack(_Retouch):
    naming = (
        "DetailBack",
        "Detail Back",
        "Restores real lettering and detail under the drawn light.",
    )

    @classmethod
    def step(cls, pixels: Array, matte: Array, product: Product, strength: float) -> Retouched:
        return restore_detail(pixels, matte, Likeness.of(pixels, matte, product), strength)


class ColourLock(_Retouch):
    naming = (
        "ColourLock",
        "Colour Lock",
        "Pulls the product's main colours back to its references'.",
    )

    @classmethod
    def step(cls, pixels: Array, matte: Array, product: Product, strength: float) -> Retouched:
        return lock_colours(pixels, matte, Likeness.of(pixels, matte, product), product, strength)


class SplitLayers(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "SplitLayers",
            "Split Layers",
            "Gives the product and its shadow apart. Black by the shadow, then the product, recombine.",
            inputs=[sockets.LAYERS.Input("layers")],
            outputs=[
                io.Image.Output("product"),
                io.Mask.Output("product_mask"),
                io.Mask.Output("shadow"),
            ],
        )

    @classmethod
    def each(cls, layers: tuple[Layers, Picture]) -> tuple[Any, ...]:
        if layers[0].further_back:
            raise UserError("layers: are a group's; Save Picture writes one for each product")
        (shadow, product), size = layers[0].with_black_shadow().stack, layers[1].size
        planes = (
            (product.box, product.colours()),
            (product.box, product.alpha),
            (shadow.box, shadow.alpha),
        )
        return tuple(to_tensor(box.placed(plane, size)) for box, plane in planes)
