"""One way, for every node, to treat batches and lists."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from comfy_api.latest import io, ui

from carecom_core.imaging.picture import Picture
from carecom_core.products.product import Product
from carecom_core.scene.scene import Scene
from carecom_core.support.errors import UserError

from .convert import (
    Colour,
    in_colour,
    optional_mask,
    stage_of,
    to_box,
    to_host_boxes,
    to_masks,
    to_pictures,
    to_tagged_pictures,
)
from .host.progress import tell
from .rows import Column, Row, Several, batched, flat, lined_up
from .sockets import POLARITIES
from .views import to_views

PRODUCT_INPUTS = "product", "views", "view_masks", "colour", "polarity"
BATCHABLE = "IMAGE", "MASK", "STRING", "CARECOM_"


def schema(name: str, title: str, summary: str, **parts: Any) -> io.Schema:
    return io.Schema(f"CareCom{name}", title, "CareCom", description=summary, **parts)


def list_schema(name: str, title: str, summary: str, outputs: list[Any], **parts: Any) -> io.Schema:
    for output in outputs:
        output.is_output_list = True
    return schema(name, title, summary, outputs=outputs, is_input_list=True, **parts)


def previews(images: Sequence[Any]) -> dict[str, Any]:
    """For a node's `ui`, from IMAGEs that may differ in size."""
    return {"images": [entry for image in images for entry in ui.PreviewImage(image).values]}


class RowNode(io.ComfyNode):
    """Calls `each` once for every picture, however pictures arrive, and returns lists.

    IMAGEs reach it as `Picture`s and MASKs as arrays. The inputs of `sockets.product_inputs` become
    one `product`, and those of `sockets.place_inputs` one `box`. A `background` with an `in_front`
    input becomes a `scene`. An input with one value serves every row; other counts must agree.
    """

    adds_views = False
    """Whether `views` may be connected as well as `product`, and are added to it."""

    @classmethod
    def each(cls, *args: Any, **row: Any) -> Sequence[Any]:
        raise NotImplementedError

    @classmethod
    def execute(cls, **inputs: list[Any]) -> io.NodeOutput:
        sockets = cls.define_schema().outputs
        entries = [[cls.each(**row) for row in rows] for rows in cls.entries(inputs)]
        results = flat(entries)
        named = {each.id: [result[n] for result in results] for n, each in enumerate(sockets)}
        if not all(each.get_io_type().startswith(BATCHABLE) for each in sockets):
            entries = [[result] for result in results]
        columns = [
            [batched([r[n] for r in entry]) for entry in entries] for n in range(len(sockets))
        ]
        return io.NodeOutput(*columns, ui=cls.display(named))

    @classmethod
    def display(cls, outputs: dict[str, list[Any]]) -> dict[str, Any]:
        """Show the `flags` or the `report` output on the node."""
        lines = outputs.get("flags", outputs.get("report", []))
        numbered = (
            f"{n}: {line}" if len(lines) > 1 else line for n, line in enumerate(lines, 1) if line
        )
        return tell("\n".join(numbered))

    @classmethod
    def rows(cls, inputs: dict[str, list[Any]]) -> list[Row]:
        return flat(cls.entries(inputs))

    @classmethod
    def entries(cls, inputs: dict[str, list[Any]]) -> list[list[Row]]:
        kinds = {socket.id: socket.get_io_type() for socket in cls.define_schema().inputs}
        columns = _columns(inputs, kinds)
        if "views" in kinds:
            parts = {name: flat(columns.pop(name)) for name in PRODUCT_INPUTS if name in columns}
            products = _products(parts, adds_views=cls.adds_views)
            if "colour" in kinds:
                products = _converted(products, parts.get("colour", [None]))
            columns["product"] = [[each] for each in products]
        entries = lined_up(columns)
        if "box_mask" in kinds:
            for row in flat(entries):
                row["box"] = to_box(
                    row.get("box"), row.pop("box_mask", None), row["background"].size
                )
        if "in_front" in kinds:
            _gather_scenes(flat(entries))
        return entries


def _gather_scenes(rows: list[Row]) -> None:
    """Rows that share a background, and what is in front, share a scene."""
    scenes: dict[tuple[Picture, int], Scene] = {}
    for row in rows:
        plate, mask = row.pop("background"), row.pop("in_front", None)
        if (key := (plate, id(mask))) not in scenes:
            scenes[key] = Scene(plate, optional_mask("in_front", mask, plate.size), stage_of(plate))
        row["scene"] = scenes[key]


def _columns(inputs: dict[str, list[Any]], kinds: dict[str, str]) -> dict[str, Column]:
    split: dict[str, Callable[[Any], list[Any]]] = {
        "IMAGE": to_pictures,
        "MASK": to_masks,
        "BOUNDING_BOX": to_host_boxes,
    }
    columns = {}
    for name, values in inputs.items():
        # The same tensor, repeated by a pairing, becomes the same picture.
        distinct = {id(value): value for value in values if value is not None}
        unpack = to_tagged_pictures if name == "views" else split.get(kinds[name], _members)
        if unpacked := {key: unpack(value) for key, value in distinct.items()}:
            columns[name] = [unpacked.get(id(value), [None]) for value in values]
    return columns


def _members(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Several) else [value]


def _products(columns: dict[str, list[Any]], *, adds_views: bool) -> list[Product]:
    polarity = columns.pop("polarity", POLARITIES)[0]
    pictures, masks = columns.pop("views", []), columns.pop("view_masks", [])
    products = columns.get("product", [])
    if pictures and products and not adds_views:
        raise UserError(
            "product and views are both connected; disconnect one, "
            "or join them with Add Product Views"
        )
    if pictures:
        views = tuple(to_views(pictures, masks, polarity))
        products = [replace(p, views=p.views + views) for p in products] or [Product(views)]
    if not products:
        raise UserError("connect a product, or its views")
    return products


def _converted(products: list[Product], colours: list[Colour | None]) -> list[Product]:
    if len(products) != len(colours) and 1 not in {len(products), len(colours)}:
        raise UserError(f"there are {len(products)} products and {len(colours)} colours")
    convert, count = cache(in_colour), max(len(products), len(colours))
    profiles = [colour.profile if colour else None for colour in colours]
    return [convert(products[n % len(products)], profiles[n % len(profiles)]) for n in range(count)]
