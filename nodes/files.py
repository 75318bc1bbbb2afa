"""Loading and saving that keep profiles and depth."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from comfy_api.latest import io, ui

from carecom_core.imaging.export import ENDINGS, write_layers
from carecom_core.imaging.files import list_pictures, read_picture, write_picture
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import to_float
from carecom_core.jobs.plan import find_products
from carecom_core.products.folders import product_name
from carecom_core.products.reading import read_files
from carecom_core.support.errors import UserError

from . import sockets
from .base import RowNode, list_schema, schema
from .convert import Colour, tagged, to_facts, to_tensor, to_text
from .host import folders
from .host.memory import hosted_cutter
from .host.progress import tell

WHERE = "Relative to the host's input folder."


class _Loader(io.ComfyNode):
    @classmethod
    def fingerprint_inputs(cls, path: str | None = None, **_: Any) -> object:
        """Run again when a file under `path` changes."""
        return folders.stamps(path) if path is not None else float("nan")


class LoadPictures(_Loader):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "LoadPictures",
            "Load Pictures (profile and depth)",
            "Loads one picture, or a folder of them as a list, upright and in its own colour space.",
            inputs=[io.String.Input("path", tooltip=f"A file or a folder. {WHERE}")],
            outputs=[
                io.Image.Output("image", is_output_list=True),
                io.Mask.Output(
                    "mask", is_output_list=True, tooltip="1 - alpha, as from Load Image."
                ),
                sockets.COLOUR.Output(
                    "colour", is_output_list=True, tooltip="The profile and depth."
                ),
                io.String.Output("name", is_output_list=True),
            ],
        )

    @classmethod
    def execute(cls, path: str) -> io.NodeOutput:
        given = folders.readable(path)
        files = _some(list_pictures(given), given) if given.is_dir() else [given]
        pictures = [read_picture(folders.readable(file)) for file in files]
        tell(
            "\n".join(
                f"{f.name}: {note}"
                for f, p in zip(files, pictures, strict=True)
                for note in p.notes
            )
        )
        masks = [
            np.zeros(p.size[::-1], np.float32) if p.alpha is None else 1 - to_float(p.alpha)
            for p in pictures
        ]
        return io.NodeOutput(
            [tagged(to_tensor(picture.channels()), picture.profile) for picture in pictures],
            [to_tensor(mask) for mask in masks],
            [Colour(picture.profile, picture.pixels.dtype) for picture in pictures],
            [file.stem for file in files],
        )


class LoadProducts(_Loader):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "LoadProducts",
            "Load Products",
            "Loads one product, or a folder of products as a list, and cuts out bare photos.",
            inputs=[
                io.String.Input("path", tooltip=f"A picture, or a folder. {WHERE}"),
                io.Boolean.Input(
                    "many",
                    default=False,
                    label_on="a folder of products",
                    label_off="one product",
                ),
                io.String.Input(
                    "view", default="", tooltip="The hero view's name; empty is the first."
                ),
                *sockets.facts_inputs(),
            ],
            outputs=[
                sockets.PRODUCT.Output("product", is_output_list=True),
                io.String.Output("name", is_output_list=True),
                io.String.Output(
                    "flags", is_output_list=True, tooltip="Doubts about the cut-outs."
                ),
            ],
        )

    @classmethod
    def execute(
        cls, path: str, many: bool, view: str, height: str = "", stance: str = sockets.NOT_GIVEN
    ) -> io.NodeOutput:
        given = folders.readable(path)
        paths = _some(find_products(given), given) if many else [given]
        facts = to_facts(height, stance)
        uncut = [
            read_files(folders.readable_product(each), view or None, facts=facts) for each in paths
        ]
        views = iter(hosted_cutter().views([source for each in uncut for source in each.sources]))
        products = [each.product(list(islice(views, len(each.sources)))) for each in uncut]
        flags = [to_text(product.flags) for product in products]
        tell("\n".join(filter(None, flags)))
        return io.NodeOutput(products, [product_name(each) for each in paths], flags)


class SavePicture(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "SavePicture",
            "Save Picture (profile and depth)",
            "Saves with the background's profile and depth, and the layers if they are connected.",
            inputs=[
                io.Image.Input("image"),
                io.String.Input(
                    "folder", default="CareCom", tooltip="Relative to the host's output folder."
                ),
                io.String.Input(
                    "name", default="composite", tooltip="Numbered if the name is taken."
                ),
                io.Combo.Input("format", ["png", "jpg", "tif", "webp"]),
                io.Combo.Input("layer_format", list(ENDINGS)),
                sockets.COLOUR.Input("colour", optional=True, tooltip="Without it, 8-bit sRGB."),
                sockets.LAYERS.Input("layers", optional=True),
            ],
            outputs=[io.String.Output("path")],
            is_output_node=True,
        )

    @classmethod
    def each(
        cls,
        image: Picture,
        folder: str,
        name: str,
        format: str,
        layer_format: Any,
        colour: Colour = Colour(),
        layers: tuple[Layers, Picture] | None = None,
    ) -> tuple[Any, ...]:
        path = folders.fresh_file(
            Path(folder, name), f".{format}", *(ENDINGS[layer_format] if layers else ())
        )
        write_picture(path, colour.applied_to(image))
        if layers:
            write_layers(path, layers[0], colour.applied_to(layers[1]), layer_format)
        return (folders.from_output(path),)

    @classmethod
    def display(cls, outputs: dict[str, list[Any]]) -> Any:
        shown = [path for path in map(Path, outputs["path"]) if not path.is_absolute()]
        return ui.SavedImages(
            [ui.SavedResult(p.name, p.parent.as_posix(), io.FolderType.output) for p in shown]
        )


def _some(paths: list[Path], folder: Path) -> list[Path]:
    if not paths:
        raise UserError(f"{folder}: holds no pictures")
    return paths
