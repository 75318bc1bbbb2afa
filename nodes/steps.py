"""The sampler's steps as separate nodes, for the stock KSampler or another model."""

from dataclasses import replace
from typing import Any

import comfy.sd
from comfy_api.latest import io

from carecom_core.finishing.look import Look
from carecom_core.finishing.steady import steadied
from carecom_core.finishing.stitch import require_window, stitch
from carecom_core.imaging.box import Box
from carecom_core.imaging.masks import fit_mask
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array
from carecom_core.imaging.tensors import to_batch
from carecom_core.imaging.window import CONTEXT, Window
from carecom_core.renderers.contract import delivered
from carecom_core.renderers.edit.brief import Brief
from carecom_core.renderers.edit.fusing import fuse
from carecom_core.support.errors import UserError, about

from . import sockets
from .base import RowNode, list_schema
from .convert import composite, to_tensor
from .host.references import References


class CutWindow(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "Window",
            "Cut Window",
            "Cuts a square around the box, at a model's resolution.",
            inputs=[
                io.Image.Input("background"),
                io.Int.Input("resolution", default=512, min=64, max=4096, step=64),
                io.Float.Input(
                    "context",
                    default=CONTEXT,
                    min=1.1,
                    max=10,
                    step=0.1,
                    tooltip="The window's side over the box's longer side.",
                ),
                *sockets.place_inputs(),
            ],
            outputs=[
                io.Image.Output("image"),
                io.Mask.Output("mask"),
                sockets.WINDOW.Output("window"),
            ],
        )

    @classmethod
    def each(
        cls,
        background: Picture,
        resolution: int,
        context: float,
        box: Box,
    ) -> tuple[Any, ...]:
        window = Window.around(box, background.size, resolution, context)
        return to_tensor(window.cut(background)), to_tensor(window.mask()), (window, background)


class Conditioning(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "Conditioning",
            "CareCom Conditioning",
            "Makes what the stock KSampler needs from references and a window.",
            inputs=[
                sockets.REFERENCES.Input("references"),
                io.Vae.Input("vae"),
                io.Image.Input("image", tooltip="The window."),
                io.Mask.Input("mask", tooltip="White inside the box."),
            ],
            outputs=[
                io.Conditioning.Output("positive"),
                io.Conditioning.Output("negative"),
                io.Latent.Output("latent"),
            ],
        )

    @classmethod
    def each(
        cls, references: References, vae: comfy.sd.VAE, image: Picture, mask: Array
    ) -> tuple[Any, ...]:
        with about("mask"):
            if not mask.any():
                raise UserError("is empty")
            box = fit_mask(mask, image.size) > 0.5
        window = to_batch([image.crop(image.frame)])
        positive, negative, latent = references.encoded.conditioning(vae, window, to_batch([box]))
        return positive, negative, {"samples": latent}


class Stitch(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        finishing = [
            *sockets.finishing_inputs(),
            sockets.strength_input("colour_lock", "Hold the product's own colours."),
        ]
        return list_schema(
            "Stitch",
            "Stitch Window",
            "Puts a drawn window back into the full-size background, without its drift or a seam.",
            inputs=[
                sockets.WINDOW.Input("window", tooltip="From Edit Source, or from Cut Window."),
                io.Image.Input("drawn"),
                *sockets.advanced(finishing),
            ],
            outputs=sockets.composite_outputs(),
        )

    @classmethod
    def each(
        cls, window: Brief | tuple[Window, Picture], drawn: Picture, **finishing: Any
    ) -> tuple[Any, ...]:
        look = sockets.look_of(finishing)
        if isinstance(window, Brief):
            fused = replace(fuse(window, drawn.pixels, look), generated=True)
            return composite(delivered(fused, window.order, window.product.flags), window.plate)
        if look != Look():
            raise UserError(
                "after Cut Window, finish with Background Back, Detail Back and Colour Lock; "
                "this node's own finishing needs a window from Edit Source"
            )
        cut, background = window
        require_window(drawn.pixels, cut)
        cut = replace(cut, size=drawn.size)
        pixels, flags = steadied(drawn.pixels, cut.cut(background), cut.inner_box)
        return composite(stitch(background, cut, pixels).flagged(*flags), background)
