"""Place by Dragging: the editor, as a node."""

import hashlib
from dataclasses import replace
from functools import cache
from typing import Any, Literal

import numpy as np
from comfy_api.latest import io
from pydantic import BaseModel, ValidationError

from carecom_core.editing.edit import Edit
from carecom_core.editing.sitting import Sitting, small_plate, small_product, with_hero
from carecom_core.imaging.box import Box
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import thinned, to_depth
from carecom_core.products.product import Product
from carecom_core.scene.scene import Scene
from carecom_core.scene.stage import Stage
from carecom_core.support.errors import UserError
from carecom_core.support.files import legible
from carecom_core.web.editor_routes import MOST_SITTINGS
from ftopnet_core.methods import DEFAULT_METHOD

from . import sockets
from .base import RowNode, list_schema
from .convert import Origin, origin_of, tagged, to_host_box, to_tensor
from .host import folders
from .host.memory import hosted_placement
from .host.routes import SITTINGS

KEY_SIZE = 128


class State(BaseModel, extra="forbid"):
    """What the workflow keeps. Keys are digests of pixels, so names and order do not matter."""

    format_version: Literal[1] = 1
    pictures: dict[str, Edit] = {}
    plates: dict[str, Stage] = {}
    """The stages of plates that have no file to keep one beside."""
    opened: int = 0
    """The page counts this up to have the node run again."""


class Editor(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "Editor",
            "Place by Dragging",
            "Shows the product on the plate, to move, resize and light by hand. Feeds any renderer.",
            inputs=[
                io.Image.Input("background"),
                io.String.Input("state", default="", tooltip="The editor keeps your changes here."),
                *(each for each in sockets.product_inputs() if each.id != "colour"),
            ],
            outputs=[
                sockets.PRODUCT.Output("product", tooltip="With the view that you picked."),
                io.Image.Output("background", tooltip="It carries the light and the areas."),
                io.BoundingBox.Output("box"),
                io.Mask.Output("box_mask"),
                io.Mask.Output(
                    "in_front", tooltip="For other packs. Ours take it from background."
                ),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, **inputs: list[Any]) -> io.NodeOutput:
        rows, state = cls.rows(inputs), _parsed(inputs["state"][0])
        if len(rows) > MOST_SITTINGS:
            raise UserError(f"the editor takes up to {MOST_SITTINGS} pictures; use Catalogue Run")
        shrunk_plate, shrunk_product = cache(small_plate), cache(small_product)
        outputs, openings = [], []
        for row in rows:
            product, plate, origin = row["product"], row["background"], origin_of(row["background"])
            plate_key = _key_of(plate)
            key = f"{product.views[0].fingerprint} {plate_key}"
            has_file = origin.file and not origin.file.is_relative_to(folders.SAMPLES)
            stage = origin.stage if has_file else state.plates.get(plate_key, origin.stage)
            sitting = Sitting.of(
                legible(origin.file.stem) if origin.file else "",
                shrunk_product(product),
                Scene(shrunk_plate(plate), stage=stage),
                hosted_placement(DEFAULT_METHOD),
                plate_file=origin.file if has_file else None,
            )
            edit = state.pictures.get(key, Edit())
            if (edit.view or 0) >= len(product.views):
                edit = edit.model_copy(update={"view": None})
            openings.append(SITTINGS.opened(sitting, edit) | {"key": key, "plate": plate_key})
            outputs.append(_outputs(product, plate, replace(origin, stage=stage), sitting, edit))
        return io.NodeOutput(
            *map(list, zip(*outputs, strict=True)), ui={"carecom_editor": openings}
        )


def _outputs(
    product: Product, plate: Picture, origin: Origin, sitting: Sitting, edit: Edit
) -> tuple[Any, ...]:
    view = sitting.product.hero_index if edit.view is None else edit.view
    product, scene = with_hero(product, view), Scene(plate, stage=edit.over(origin.stage))
    box = Box.of_shares(edit.box or sitting.box, plate.size).fitted(product.hero.aspect)
    in_front = np.zeros(plate.size[::-1]) if scene.in_front is None else scene.in_front
    return (
        product,
        tagged(to_tensor(plate.channels()), None, replace(origin, stage=scene.stage)),
        to_host_box(box),
        to_tensor(box.mask(plate.size)),
        to_tensor(in_front.astype(np.float32)),
    )


def _key_of(plate: Picture) -> str:
    return hashlib.sha256(
        to_depth(thinned(plate.pixels, KEY_SIZE), np.uint8).tobytes()
    ).hexdigest()[:16]


def _parsed(text: str) -> State:
    try:
        return State.model_validate_json(text or "{}")
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format_version",):
            raise UserError("state: is a later release's; update ComfyUI-CareCom") from error
        raise UserError(f"state: is damaged ({first['msg'].lower()}); add the node anew") from error
