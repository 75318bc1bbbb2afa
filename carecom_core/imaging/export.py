"""Layers as files, for a retoucher."""

from pathlib import Path
from typing import Literal

import numpy as np

from carecom_core.imaging.files import encode_picture
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.metadata import Metadata
from carecom_core.imaging.picture import Picture

LayerFormat = Literal["png", "psd"]
ENDINGS: dict[LayerFormat, tuple[str, ...]] = {
    "png": (".product.png", ".shadow.png", ".mask.png"),
    "psd": (".psd",),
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
    return {end: encode_picture(p, "png") for end, p in zip(ENDINGS["png"], pictures, strict=True)}


def layer_paths(beside: Path, form: LayerFormat | None) -> list[Path]:
    return [beside.with_name(beside.stem + ending) for ending in ENDINGS[form]] if form else []


def layers_beside(
    beside: Path, layers: Layers, background: Picture, form: LayerFormat
) -> dict[Path, bytes]:
    contents = layer_files(layers, background, form).values()
    return dict(zip(layer_paths(beside, form), contents, strict=True))
