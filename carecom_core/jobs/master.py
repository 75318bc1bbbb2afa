"""A drawing's layers as one small file, from which any format of the same picture can be saved."""

import io
import zipfile
from pathlib import Path
from typing import Literal

import numpy as np
import pyvips
from pydantic import BaseModel

from carecom_core.imaging.box import Box
from carecom_core.imaging.files import encode_picture
from carecom_core.imaging.layers import Layer, Layers
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import to_depth, to_float
from carecom_core.support.errors import UserError

NAMES = "shadow.png", "product.png"
INDEX = "index.json"


class Index(BaseModel):
    format_version: Literal[1] = 1
    box: Box
    layers: tuple[Box, Box]
    generated: bool


def encode_master(layers: Layers, background: Picture) -> bytes:
    """A ZIP of each layer, cropped, at the background's depth: the numbers that painting uses."""
    depth, file = background.pixels.dtype, io.BytesIO()
    boxes = layers.shadow.box, layers.product.box
    index = Index(box=layers.box, layers=boxes, generated=layers.generated)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(INDEX), index.model_dump_json())
        for name, layer in zip(NAMES, layers.stack, strict=True):
            colour = to_depth(layer.colour, depth) * (layer.alpha > 0)[..., None]
            picture = Picture(colour, to_depth(layer.alpha, depth))
            archive.writestr(zipfile.ZipInfo(name), encode_picture(picture, "png"))
    return file.getvalue()


def read_master(path: Path) -> Layers:
    try:
        with zipfile.ZipFile(path) as archive:
            index = Index.model_validate_json(archive.read(INDEX))
            shadow, product = map(_layer, index.layers, map(archive.read, NAMES))
    except (OSError, ValueError, KeyError, zipfile.BadZipFile, pyvips.Error) as error:
        raise UserError(f"{path}: is damaged; delete it, and run the job again") from error
    return Layers(index.box, product, shadow, generated=index.generated)


def _layer(box: Box, png: bytes) -> Layer:
    rgba = to_float(np.asarray(pyvips.Image.new_from_buffer(png, "").numpy()))
    rgba = rgba.reshape(box.height, box.width, 4)
    return Layer(box, rgba[..., :3], rgba[..., 3])
