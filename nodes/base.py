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
from .sockets import POLARITIES
from .views import to_views

Row = dict[str, Any]


def schema(name: str, title: str, summary: str, **parts: Any) -> io.Schema:
    return io.Schema(f"CareCom{name}", title, "CareCom", description=summary, **parts)


def list_schema(name: str, title: str, summary: str, outputs: list[Any], **parts: Any) -> io.Schema:
    for output in outputs:
        output.is_output_list = True
    return schema(name, title, summary, outputs=outputs, is_input_list=True, **parts)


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
        columns = [
            list(column)
            for column in zip(*(cls.each(**row) for row in cls.rows(inputs)), strict=True)
        ]
        named = dict(
            zip((output.id for output in cls.define_schema().outputs), columns, strict=True)
        )
        return io.NodeOutput(*columns, ui=cls.display(named))

    @classmethod
    def display(cls, outputs: dict[str, list[Any]]) -> Any:
        """Show the `flags` or the `report` output on the node."""
        lines = outputs.get("flags", outputs.get("report", []))
        numbered = (
            f"{n}: {line}" if len(lines) > 1 else line for n, line in enumerate(lines, 1) if line
        )
        tell(text := "\n".join(numbered))
        return ui.PreviewText(text) if text else None

    @classmethod
    def rows(cls, inputs: dict[str, list[Any]]) -> list[Row]:
        kinds = {socket.id: socket.get_io_type() for socket in cls.define_schema().inputs}
        columns = _columns(inputs, kinds)
        if "views" in kinds:
            columns["product"] = _products(columns, adds_views=cls.adds_views)
        longest = max(columns, key=lambda name: len(columns[name]))
        count = len(columns[longest])
        for name, values in columns.items():
            if len(values) not in {1, count}:
                raise UserError(
                    f"{longest} has {count} entries and {name} has {len(values)}; give one, or as "
                    "many. Pair Products and Backgrounds makes every combination"
                )
        rows = [{name: each[n % len(each)] for name, each in columns.items()} for n in range(count)]
        if "box_mask" in kinds:
            for row in rows:
                row["box"] = to_box(
                    row.get("box"), row.pop("box_mask", None), row["background"].size
                )
        if "in_front" in kinds:
            _gather_scenes(rows)
        return rows


def _gather_scenes(rows: list[Row]) -> None:
    """Rows that share a background, and what is in front, share a scene."""
    scenes: dict[tuple[Picture, int], Scene] = {}
    for row in rows:
        plate, mask = row.pop("background"), row.pop("in_front", None)
        if (key := (plate, id(mask))) not in scenes:
            scenes[key] = Scene(plate, optional_mask("in_front", mask, plate.size), stage_of(plate))
        row["scene"] = scenes[key]


def _columns(inputs: dict[str, list[Any]], kinds: dict[str, str]) -> dict[str, list[Any]]:
    split: dict[str, Callable[[Any], list[Any]]] = {
        "IMAGE": to_pictures,
        "MASK": to_masks,
        "BOUNDING_BOX": to_host_boxes,
    }
    columns = {}
    for name, values in inputs.items():
        # The same tensor, repeated by a pairing, becomes the same picture.
        distinct = {id(value): value for value in values if value is not None}
        unpack = to_tagged_pictures if name == "views" else split.get(kinds[name], lambda v: [v])
        if unpacked := {key: unpack(value) for key, value in distinct.items()}:
            columns[name] = [entry for v in values for entry in unpacked.get(id(v), [None])]
    return columns


def _products(columns: dict[str, list[Any]], *, adds_views: bool) -> list[Product]:
    polarity = columns.pop("polarity", POLARITIES)[0]
    pictures, masks = columns.pop("views", []), columns.pop("view_masks", [])
    products, colours = columns.get("product", []), columns.pop("colour", [None])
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
    if len(products) != len(colours) and 1 not in {len(products), len(colours)}:
        raise UserError(f"there are {len(products)} products and {len(colours)} colours")
    convert, count = cache(in_colour), max(len(products), len(colours))
    profiles = [colour.profile if colour else None for colour in colours]
    return [convert(products[n % len(products)], profiles[n % len(profiles)]) for n in range(count)]
