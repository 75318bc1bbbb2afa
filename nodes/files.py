"""Loading and saving that keep profiles and depth."""

import math
import secrets
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import folder_paths
import numpy as np
from comfy_api.latest import io, ui

from carecom_core.imaging.export import ENDINGS, endings, layers_beside
from carecom_core.imaging.files import TIFFS, encode_preview, read_picture, read_size, write_picture
from carecom_core.imaging.formats import list_pictures, passed_over
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import to_float
from carecom_core.jobs.lookup import find_products
from carecom_core.products.folders import product_name, unused_among_products, unused_in
from carecom_core.products.reading import read_files
from carecom_core.scene.stage import read_stage, stage_path
from carecom_core.support.errors import UserError
from carecom_core.support.files import legible, write_atomically

from . import sockets
from .base import RowNode, list_schema, schema
from .convert import Colour, Origin, tagged, to_facts, to_tensor, to_text
from .host import folders
from .host.graph import is_generated, workflow_texts
from .host.memory import hosted_cutter, require_room_for
from .host.progress import tell

WHERE = "Upload it below, or choose from ComfyUI's input folder."
PREVIEW = 2000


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
                    "colour",
                    is_output_list=True,
                    tooltip="The profile, depth, resolution and rights.",
                ),
                io.String.Output("name", is_output_list=True),
            ],
        )

    @classmethod
    def execute(cls, path: str) -> io.NodeOutput:
        given = folders.readable(folders.typed("path", path))
        files = _some(list_pictures(given), given) if given.is_dir() else [given]
        sizes = [read_size(folders.readable(file)) for file in files]
        require_room_for(sum(map(math.prod, sizes)), f"{path}: its {len(files)} pictures")
        pictures = [read_picture(file) for file in files]
        stage_files = [folders.readable(stage_path(file)) for file in files]
        origins = [Origin(read_stage(file), file) for file in files]
        notes = passed_over(given, {*files, *stage_files}) if given.is_dir() else []
        notes += [f"{f.name}: {n}" for f, p in zip(files, pictures, strict=True) for n in p.notes]
        masks = [
            np.zeros(p.size[::-1], np.float32) if p.alpha is None else 1 - to_float(p.alpha)
            for p in pictures
        ]
        return io.NodeOutput(
            [
                tagged(to_tensor(p.channels()), p.profile, origin)
                for p, origin in zip(pictures, origins, strict=True)
            ],
            [to_tensor(mask) for mask in masks],
            [
                Colour(picture.profile, picture.pixels.dtype, picture.metadata)
                for picture in pictures
            ],
            [legible(file.stem) for file in files],
            ui=tell("\n".join(notes)),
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
        given = folders.readable(folders.typed("path", path))
        paths = _some(find_products(given), given) if many else [given]
        facts = to_facts(height, stance)
        uncut = [
            read_files(folders.readable_product(each), view or None, facts=facts) for each in paths
        ]
        views = iter(hosted_cutter().views([source for each in uncut for source in each.sources]))
        products = [each.product(list(islice(views, len(each.sources)))) for each in uncut]
        flags = [to_text(product.flags) for product in products]
        notes = unused_among_products(given) if many else []
        notes += [note for each in paths for note in unused_in(each)]
        names = [legible(product_name(each)) for each in paths]
        return io.NodeOutput(
            products, names, flags, ui=tell("\n".join(filter(None, notes + flags)))
        )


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
            hidden=[io.Hidden.prompt, io.Hidden.unique_id, io.Hidden.extra_pnginfo],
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
        stem = Path(folder, folders.file_stem(name))
        extras = endings(layer_format, len(layers[0].members)) if layers else ()
        path = folders.fresh_file(stem, f".{format}", *extras)
        if is_generated(cls.hidden):
            colour = replace(colour, metadata=colour.metadata.generated())
        write_picture(path, colour.applied_to(image), workflow_texts(cls.hidden))
        if layers:
            files = layers_beside(path, layers[0], colour.applied_to(layers[1]), layer_format)
            for fresh, content in files.items():
                write_atomically(fresh, content)
        return (folders.from_output(path),)

    @classmethod
    def display(cls, outputs: dict[str, list[Any]]) -> dict[str, Any]:
        names = outputs["path"]
        return tell("\n".join(names)) | {"images": list(map(_shown, map(Path, names)))}


def _shown(saved: Path) -> Any:
    """The file itself, if the host can serve it and a browser can show it."""
    if not (saved.is_absolute() or saved.name.endswith(TIFFS)):
        return ui.SavedResult(saved.name, saved.parent.as_posix(), io.FolderType.output)
    preview = Path(folder_paths.get_temp_directory(), f"carecom-{secrets.token_hex(8)}.jpg")
    write_atomically(preview, encode_preview(read_picture(folders.writable(saved)), PREVIEW))
    return ui.SavedResult(preview.name, "", io.FolderType.temp)


def _some(paths: list[Path], folder: Path) -> list[Path]:
    if not paths:
        raise UserError(f"{folder}: holds no pictures")
    return paths
