"""The files that one picture is saved as: its formats, and its layers."""

from collections.abc import Collection
from pathlib import Path

from carecom_core.imaging.export import ENDINGS, LayerFormat, layer_files
from carecom_core.imaging.files import encode_picture
from carecom_core.imaging.formats import format_of
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.picture import Picture
from carecom_core.jobs.item import OWN_FOLDER

LAYERS = f"{OWN_FOLDER}/layers/"
THUMBNAIL = 320


def file_names(picture: str, suffix: str, layers: LayerFormat | None) -> list[str]:
    """The picture and then its layers, relative to the output folder."""
    endings = ENDINGS[layers] if layers else ()
    return [f"{picture}.{suffix}", *(LAYERS + picture + ending for ending in endings)]


def is_layer(name: str) -> bool:
    return name.startswith(LAYERS)


def encode_pictures(names: Collection[str], picture: Picture) -> dict[str, bytes]:
    return {n: encode_picture(picture, format_of(Path(n))) for n in names if not is_layer(n)}


def encode_layers(names: Collection[str], layers: Layers, background: Picture) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for form, endings in ENDINGS.items():
        if wanted := [name for name in names if is_layer(name) and name.endswith(endings)]:
            for ending, content in layer_files(layers, background, form).items():
                files |= {name: content for name in wanted if name.endswith(ending)}
    return files


def encode_thumbnail(picture: Picture) -> bytes:
    return encode_picture(Picture(picture.thumbnail(THUMBNAIL), profile=picture.profile), "jpg")
