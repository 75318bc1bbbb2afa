"""Cut Out Product."""

import json
from typing import Any

from comfy_api.latest import io

from carecom_core.imaging.picture import Picture
from carecom_core.products.cutting.prompts import Point, Prompt, parse_point
from carecom_core.products.product import Product
from carecom_core.support.errors import UserError, about
from carecom_core.support.limits import MAX_VIEWS

from . import sockets
from .base import list_schema, previews
from .convert import (
    tagged,
    to_box,
    to_facts,
    to_host_boxes,
    to_masks,
    to_tagged_pictures,
    to_tensor,
    to_text,
)
from .host.progress import tell
from .views import to_views

POINTS = "In the photo's pixels, as 120,80; 300,95 or as a points editor's JSON."


class CutOut(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "CutOut",
            "Cut Out Product",
            "Cuts a product out of its photos. A box, points or a mask settles a doubtful one.",
            inputs=[
                io.Image.Input("photos", tooltip="Views of one product, as a batch or a list."),
                io.Mask.Input(
                    "masks", optional=True, tooltip="To use instead, as from Remove Background."
                ),
                sockets.box_input("Around the product."),
                io.String.Input(
                    "keep", default="", optional=True, tooltip=f"Points on it. {POINTS}"
                ),
                io.String.Input(
                    "drop", default="", optional=True, tooltip=f"Points off it. {POINTS}"
                ),
                io.Int.Input(
                    "view",
                    default=1,
                    min=1,
                    max=MAX_VIEWS,
                    optional=True,
                    tooltip="The photo that the box and the points are in.",
                ),
                *sockets.facts_inputs(),
                sockets.polarity_input(),
            ],
            outputs=[
                sockets.PRODUCT.Output("product"),
                io.Image.Output("cutouts", tooltip="RGBA, at each photo's size."),
                io.Mask.Output("masks", tooltip="White on the product."),
                io.String.Output("flags", tooltip="Why a cut-out is doubtful; empty if none is."),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls, photos: list[Any], masks: list[Any] | None = None, **lists: list[Any]
    ) -> io.NodeOutput:
        given = {name: values[0] for name, values in lists.items()}
        pictures = [picture for batch in photos for picture in to_tagged_pictures(batch)]
        mattes = [mask for batch in masks or [] for mask in to_masks(batch)]
        facts = to_facts(given.get("height", ""), given.get("stance", sockets.NOT_GIVEN))
        polarity = given.get("polarity", sockets.POLARITIES[0])
        views = to_views(pictures, mattes, polarity, _hints(given, pictures))

        product = Product(tuple(views), facts=facts)
        cutouts = [tagged(to_tensor(view.picture().channels()), view.profile) for view in views]
        flags = to_text(product.flags)
        return io.NodeOutput(
            [product],
            cutouts,
            [to_tensor(view.matte) for view in views],
            [flags],
            ui=tell(flags) | previews(cutouts),
        )


def _hints(given: dict[str, Any], pictures: list[Picture]) -> list[Prompt]:
    """One for each photo, and empty for all but the one that is meant."""
    index = given.get("view", 1) - 1
    if index >= len(pictures):
        raise UserError(f"view: there is no photo {index + 1}; there are {len(pictures)}")
    box = given.get("box") and to_box(to_host_boxes(given["box"])[0], None, pictures[index].size)
    hint = Prompt(box or None, _points("keep", given), _points("drop", given))
    return [hint if n == index else Prompt() for n in range(len(pictures))]


def _points(name: str, given: dict[str, Any]) -> tuple[Point, ...]:
    text = given.get(name, "").strip()
    with about(name):
        if not text.startswith("["):
            return tuple(parse_point(each) for each in text.split(";") if each.strip())
        try:
            return tuple((round(point["x"]), round(point["y"])) for point in json.loads(text))
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise UserError('is not a list such as [{"x": 120, "y": 80}]') from error
