"""Layers as files, for a retoucher."""

import io
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from carecom_core.imaging.files import encode_picture
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, to_depth
from carecom_core.support.errors import UserError
from carecom_core.support.files import write_atomically

LayerFormat = Literal["png", "psd"]
ENDINGS = {"png": (".product.png", ".shadow.png", ".mask.png"), "psd": (".psd",)}
PSD_LIMIT = 30_000


def layer_files(layers: Layers, background: Picture, form: LayerFormat) -> dict[str, bytes]:
    """Each file's ending and content. Shadow and then product, blended normally, give the composite."""
    if form == "psd":
        return {".psd": _psd(layers, background)}
    mask = layers.edit_mask(background.size) * np.uint8(255)
    pictures = [layer.picture(background) for layer in reversed(layers.stack)]
    pictures.append(Picture(np.dstack([mask] * 3)))
    return {end: encode_picture(p, "png") for end, p in zip(ENDINGS["png"], pictures, strict=True)}


def write_layers(beside: Path, layers: Layers, background: Picture, form: LayerFormat) -> None:
    for ending, content in layer_files(layers, background, form).items():
        write_atomically(beside.with_name(beside.stem + ending), content)


def _psd(layers: Layers, background: Picture) -> bytes:
    """8 bits a channel, with the background's profile."""
    from psd_tools import PSDImage
    from psd_tools.constants import Resource
    from psd_tools.psd.image_resources import ImageResource

    if max(background.size) > PSD_LIMIT:
        raise UserError(f"a PSD is at most {PSD_LIMIT} pixels a side; save the layers as PNG")
    document = PSDImage.new("RGB" if background.alpha is None else "RGBA", background.size)
    document.create_pixel_layer(_image(background.pixels, background.alpha), "Background")
    for name, layer in zip(("Shadow", "Product"), layers.stack, strict=True):
        image = _image(layer.colours(), layer.alpha)
        document.create_pixel_layer(image, name, top=layer.box.y1, left=layer.box.x1)
    if background.profile:  # Set last: the library would convert the layers to it.
        key = Resource.ICC_PROFILE
        document.image_resources[key] = ImageResource(key=key, data=background.profile)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _image(colour: Array, alpha: Array | None) -> Image.Image:
    planes = [colour] if alpha is None else [colour, alpha]
    return Image.fromarray(np.dstack([to_depth(plane, np.uint8) for plane in planes]))
