"""Layers as files, for a retoucher."""

from pathlib import Path
from typing import Literal, get_args

import numpy as np

from carecom_core.imaging.files import encode_picture
from carecom_core.imaging.layers import Layers, layer_names
from carecom_core.imaging.metadata import Metadata
from carecom_core.imaging.picture import Picture

LayerFormat = Literal["png", "psd"]


def endings(form: LayerFormat, products: int = 1) -> tuple[str, ...]:
    names = *reversed(layer_names(products)), "mask"
    return (".psd",) if form == "psd" else tuple(f".{name}.png" for name in names)


ENDINGS: dict[LayerFormat, tuple[str, ...]] = {
    form: endings(form) for form in get_args(LayerFormat)
}


def layer_files(layers: Layers, background: Picture, form: LayerFormat) -> dict[str, bytes]:
    """Each file's ending and content. Shadow and then product, blended normally, give the composite."""
    background = layers.marked(background)
    if form == "psd":
        from carecom_core.imaging.psd import encode_psd

        return {".psd": encode_psd(layers, background)}
    mask = layers.edit_mask(background.size) * np.uint8(255)
    pictures = [layer.picture(background) for layer in reversed(layers.stack)]
    pictures.append(Picture(np.dstack([mask] * 3), metadata=Metadata(background.metadata.dpi)))
    named = zip(endings(form, len(layers.members)), pictures, strict=True)
    return {ending: encode_picture(picture, "png") for ending, picture in named}


def layer_paths(beside: Path, form: LayerFormat | None, products: int = 1) -> list[Path]:
    return [beside.with_name(beside.stem + end) for end in endings(form, products)] if form else []


def layers_beside(
    beside: Path, layers: Layers, background: Picture, form: LayerFormat
) -> dict[Path, bytes]:
    contents = layer_files(layers, background, form).values()
    return dict(zip(layer_paths(beside, form, len(layers.members)), contents, strict=True))
