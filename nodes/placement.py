"""Predict Placement."""

from typing import Any

import numpy as np
import torch
from comfy_api.latest import io, ui

from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, resize
from carecom_core.products.product import Product
from carecom_core.scene.preview import draw_places
from carecom_core.support.errors import UserError
from ftopnet_core.candidates import Constraints
from ftopnet_core.methods import DEFAULT_METHOD, METHODS

from . import sockets
from .base import RowNode, list_schema
from .convert import optional_mask, to_host_box, to_tensor, to_text
from .host import folders
from .host.memory import hosted_placement


class PredictPlacement(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        least, most = Constraints.sides
        size = "The root of the box's area, as a share of the root of the picture's."
        return list_schema(
            "PredictPlacement",
            "Predict Placement",
            "Finds where the product belongs in each background.",
            inputs=[
                io.Image.Input("background"),
                io.Combo.Input(
                    "method",
                    METHODS,
                    default=DEFAULT_METHOD,
                    tooltip="The scorer measures best. Both adds FTOPNet's proposals.",
                ),
                io.Int.Input(
                    "count", default=1, min=1, max=100, tooltip="Distinct boxes, best first."
                ),
                sockets.seed_input(),
                io.Float.Input("min_size", default=least, min=0.01, max=1, step=0.01, tooltip=size),
                io.Float.Input("max_size", default=most, min=0.01, max=1, step=0.01, tooltip=size),
                *sockets.product_inputs(),
                io.Mask.Input("allowed", optional=True, tooltip="The whole box stays on white."),
                io.Mask.Input(
                    "keep_out", optional=True, tooltip="No part of the box touches white."
                ),
                io.String.Input(
                    "weights",
                    default="",
                    optional=True,
                    advanced=True,
                    tooltip="A folder from `ftopnet train`. Empty is the shipped weights.",
                ),
            ],
            outputs=[
                io.BoundingBox.Output("boxes", tooltip="Each has a score."),
                io.Mask.Output("masks", tooltip="One for each box."),
                io.Mask.Output("heat_map"),
                io.Image.Output("preview"),
                io.String.Output("flags"),
            ],
        )

    @classmethod
    def each(
        cls,
        product: Product,
        background: Picture,
        method: Any,
        count: int,
        seed: int,
        min_size: float,
        max_size: float,
        allowed: Array | None = None,
        keep_out: Array | None = None,
        weights: str = "",
    ) -> tuple[Any, ...]:
        constraints = Constraints((min_size, max_size), _forbidden(allowed, keep_out, background))
        placement = hosted_placement(method, folders.readable(weights) if weights else None)
        found, size = placement.find(product, background, count, seed, constraints), background.size
        return (
            [[to_host_box(place.box) | {"score": place.score} for place in found.places]],
            torch.cat([to_tensor(place.box.mask(size)) for place in found.places]),
            to_tensor(resize(found.heat, size)),
            to_tensor(draw_places(background, found.places)),
            to_text(found.places[0].flags),
        )

    @classmethod
    def display(cls, outputs: dict[str, list[Any]]) -> Any:
        super().display(outputs)
        return ui.PreviewImage(outputs["preview"][0])


def _forbidden(
    allowed: Array | None, keep_out: Array | None, background: Picture
) -> torch.Tensor | None:
    parts = []
    if allowed is not None:
        if (region := optional_mask("allowed", allowed, background.size)) is None:
            raise UserError("allowed: the mask is empty, so no place is left for the product")
        parts.append(region < 0.5)
    if (shunned := optional_mask("keep_out", keep_out, background.size)) is not None:
        parts.append(shunned >= shunned.max() / 2)
    return torch.from_numpy(np.logical_or.reduce(parts)) if parts else None
