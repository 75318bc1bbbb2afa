"""Predict Placement."""

from typing import Any

import numpy as np
import torch
from comfy_api.latest import io

from carecom_core.imaging.box import Size
from carecom_core.imaging.masks import require_proportions
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, luminance, resize, size_of
from carecom_core.products.product import Product
from carecom_core.scene.placement import Limits
from carecom_core.scene.preview import draw_places
from carecom_core.scene.scene import Scene
from carecom_core.support.errors import UserError, about
from ftopnet_core.reading.depth import Depth

from . import sockets
from .base import RowNode, list_schema, previews
from .convert import optional_mask, stage_of, to_host_box, to_tensor, to_text
from .host import folders
from .host.memory import hosted_placement

ANY_SIZE = 0.01, 1.0


class PredictPlacement(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        least, most = ANY_SIZE
        size = "0.5 is about half the picture across. Leave 0.01 and 1 for the true size."
        return list_schema(
            "PredictPlacement",
            "Predict Placement",
            "Finds where the product belongs in each background.",
            inputs=[
                io.Image.Input("background"),
                sockets.method_input(),
                io.Int.Input(
                    "count",
                    default=1,
                    min=1,
                    max=100,
                    tooltip="How many places to find, best first. A renderer draws each.",
                ),
                sockets.seed_input(),
                io.Float.Input("min_size", default=least, min=0.01, max=1, step=0.01, tooltip=size),
                io.Float.Input("max_size", default=most, min=0.01, max=1, step=0.01, tooltip=size),
                *sockets.product_inputs(),
                io.Mask.Input("allowed", optional=True, tooltip="The whole box stays on white."),
                io.Mask.Input(
                    "keep_out", optional=True, tooltip="No part of the box touches white."
                ),
                sockets.weights_input(),
                io.Custom("MOGE_GEOMETRY").Input(
                    "geometry",
                    optional=True,
                    tooltip="From MoGe, in place of our scale and slopes.",
                ),
                io.Image.Input("depth", optional=True, tooltip="Or a depth map, white for near."),
            ],
            outputs=[
                io.BoundingBox.Output("boxes", tooltip="Each has a score."),
                io.Mask.Output("masks", tooltip="One for each box."),
                io.Mask.Output("heat_map"),
                io.Image.Output("preview"),
                io.String.Output("flags"),
                io.String.Output(
                    "assumed", tooltip="The height and stance, if they were estimated."
                ),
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
        geometry: dict[str, Any] | None = None,
        depth: Picture | None = None,
    ) -> tuple[Any, ...]:
        sides = None if (min_size, max_size) == ANY_SIZE else (min_size, max_size)
        limits = Limits(sides, _forbidden(allowed, keep_out, background))
        scene, size = Scene(background, stage=stage_of(background)), background.size
        placement = hosted_placement(method, folders.readable(weights) if weights else None)
        found = placement.find(product, scene, count, seed, limits, _depth(geometry, depth, size))
        ranked = list(enumerate(found.places, start=1))
        remarks = [f"place {n}: " * (count > 1) + to_text(p.flags) for n, p in ranked if p.flags]
        if len(ranked) < count:
            remarks.append(f"only {len(ranked)} of the {count} places are distinct")
        return (
            [[to_host_box(p.box) | {"score": p.score, "place": n} for n, p in ranked]],
            torch.cat([to_tensor(place.box.mask(size)) for place in found.places]),
            to_tensor(resize(found.heat, size)),
            to_tensor(draw_places(background, found.places)),
            "; ".join(remarks),
            "; ".join(found.notes),
        )

    @classmethod
    def display(cls, outputs: dict[str, list[Any]]) -> dict[str, Any]:
        lines = zip(outputs["flags"], outputs["assumed"], strict=True)
        note = super().display({"flags": ["; ".join(filter(None, pair)) for pair in lines]})
        return note | previews(outputs["preview"])


def _forbidden(allowed: Array | None, keep_out: Array | None, background: Picture) -> Array | None:
    parts = []
    if allowed is not None:
        if (region := optional_mask("allowed", allowed, background.size)) is None:
            raise UserError("allowed: the mask is empty, so no place is left for the product")
        parts.append(region < 0.5)
    if (shunned := optional_mask("keep_out", keep_out, background.size)) is not None:
        parts.append(shunned >= shunned.max() / 2)
    return np.logical_or.reduce(parts) if parts else None


def _depth(geometry: dict[str, Any] | None, drawn: Picture | None, size: Size) -> Depth | None:
    if geometry is not None and drawn is not None:
        raise UserError("geometry and depth are both connected; disconnect one")
    if drawn is not None:
        with about("depth"):
            require_proportions(drawn.size, size)
        return Depth(torch.from_numpy(luminance(drawn.pixels)), is_metric=False)
    if geometry is None:
        return None
    if "depth" not in geometry or "intrinsics" not in geometry or len(geometry["depth"]) != 1:
        raise UserError(
            "geometry: must be of one perspective picture; give MoGe a list, not a batch"
        )
    depth, lens = geometry["depth"][0].cpu().float(), geometry["intrinsics"][0]
    with about("geometry"):
        require_proportions(size_of(depth.numpy()), size)
    focal = float(lens[0, 0]), float(lens[1, 1])
    if "normal" in geometry:  # Normals are the mark of MoGe 2, which gives metres.
        return Depth(depth, is_metric=True, focal=focal)
    return Depth(1 / depth, is_metric=False, focal=focal)
