"""Reading and writing picture files with libvips, which keeps 16 bits and profiles."""

import io
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
from PIL import PngImagePlugin

from carecom_core.imaging import tiff
from carecom_core.imaging.box import Size
from carecom_core.imaging.decoding import opened, reason, to_vips
from carecom_core.imaging.formats import WRITTEN, format_of
from carecom_core.imaging.metadata import Metadata, blob_of
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, to_depth
from carecom_core.imaging.xmp import Packet
from carecom_core.support.errors import UserError, about
from carecom_core.support.files import require_writable, write_atomically
from carecom_core.support.ownership import Ledger

JPEGS, TIFFS = ("jpg", "jpeg"), ("tif", "tiff")
OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"compression": 1, "filter": "up"},
    "webp": {"lossless": True, "effort": 1},
    **{suffix: {"Q": 97, "subsample_mode": "off"} for suffix in JPEGS},
}
KEEP = pyvips.enums.ForeignKeep
PNG_HEADER = 33
"""The bytes of the signature and the first chunk."""


def read_size(path: Path) -> Size:
    """The upright size, from the header alone."""
    with opened(path, header_only=True) as stored:
        image = stored.autorot()
        return image.width, image.height


def read_orientation(path: Path) -> int:
    """The EXIF orientation, which reading undoes. 1 is upright as stored."""
    with opened(path, header_only=True) as image:
        return int(image.get("orientation")) if image.get_typeof("orientation") else 1


def turned_upright(array: Array, orientation: int) -> Array:
    image = pyvips.Image.new_from_array(array).copy()
    image.set_type(pyvips.GValue.gint_type, "orientation", orientation)
    return image.autorot().numpy().reshape(-1, array.shape[orientation < 5])


def read_picture(path: Path) -> Picture:
    """The first frame, upright, as RGB in the file's own depth and profile."""
    with opened(path) as stored:
        image, profile = stored.autorot(), blob_of(stored, "icc-profile-data")
        space, depth = image.interpretation, 8 if image.format == "uchar" else 16
        notes: tuple[str, ...] = ()
        if space == "cmyk" or (profile and profile[16:20] == b"GRAY" and image.bands < 3):
            notes = (f"converted from {'CMYK' if space == 'cmyk' else 'a grey profile'} to sRGB",)
            image = image.icc_transform("srgb", embedded=True, depth=depth, intent="relative")
        if notes or (profile and profile[16:20] != b"RGB "):
            profile = None
        array = image.colourspace("srgb" if depth == 8 else "rgb16").numpy()
        try:
            packet = Packet(blob_of(stored, "xmp-data"))
        except ValueError:
            packet, notes = Packet(), (*notes, "its XMP is damaged, and is left out")
        metadata = Metadata.of(stored, packet)
    alpha = array[..., 3] if array.shape[2] > 3 else None
    if alpha is not None and alpha.min() == np.iinfo(alpha.dtype).max:
        alpha = None
    return Picture(np.ascontiguousarray(array[..., :3]), alpha, profile, notes, metadata)


def convert(picture: Picture, profile: bytes | None) -> Picture:
    """The same colours in another RGB profile."""
    if picture.profile == profile:
        return picture
    image = to_vips(to_depth(picture.pixels, np.uint16), picture.profile)
    with tempfile.TemporaryDirectory() as folder:  # libvips takes an output profile by name only.
        target = Path(folder, "target.icc")
        target.write_bytes(profile or b"")
        try:
            pixels = image.icc_transform(
                str(target) if profile else "srgb",
                input_profile="srgb",
                embedded=True,
                depth=16,
                intent="relative",
            ).numpy()
        except pyvips.Error as error:
            raise UserError("a colour profile is damaged; save the file again with sRGB") from error
    return replace(picture, pixels=pixels, profile=profile)


def require_room(path: Path) -> None:
    """Refuse a path that a picture cannot be written to, or that holds anything but a picture."""
    if format_of(path) not in WRITTEN:
        raise UserError(f"{path}: cannot write this format; use one of {', '.join(WRITTEN)}")
    if path.is_file() and path.stat().st_size:
        try:
            read_size(path)
        except UserError as error:
            raise UserError(f"{path}: is not a picture, so it is not replaced") from error
    require_writable(path)


def _png_with_texts(png: bytes, texts: Mapping[str, str]) -> bytes:
    """As tEXt chunks, which hold Latin-1."""
    chunks = io.BytesIO()
    for keyword, text in texts.items():
        PngImagePlugin.putchunk(chunks, b"tEXt", f"{keyword}\0{text}".encode("latin-1", "replace"))
    return png[:PNG_HEADER] + chunks.getvalue() + png[PNG_HEADER:]


def encode_picture(picture: Picture, suffix: str) -> bytes:
    """A file's bytes. 16 bits and transparency are kept where the format has them."""
    deep = picture.pixels.dtype == np.uint16 and suffix in {"png", *TIFFS}
    flatten = picture.alpha is not None and suffix in JPEGS
    array = picture.crop(picture.frame) if flatten else picture.channels()
    array = to_depth(array, np.uint16 if deep else np.uint8)
    if suffix in TIFFS:
        return tiff.encode(array, picture.profile, picture.metadata)
    metadata = picture.metadata.within_jpeg_limit() if suffix in JPEGS else picture.metadata
    # JPEG and WebP keep their resolution in EXIF.
    needs_exif = metadata.copyright or metadata.artist or suffix != "png"
    keep = KEEP.ICC | (KEEP.EXIF if needs_exif else 0) | (KEEP.XMP if suffix != "png" else 0)
    try:
        image = metadata.attached_to(to_vips(array, picture.profile))
        content = bytes(image.write_to_buffer(f".{suffix}", keep=keep, **OPTIONS[suffix]))
    except pyvips.Error as error:
        raise UserError(f"cannot be saved as {suffix}: {reason(error)}") from error
    return _png_with_xmp(content, metadata.xmp) if suffix == "png" and metadata.xmp else content


def encode_preview(picture: Picture, longest: int) -> bytes:
    """A JPEG in sRGB, for a screen."""
    small = Picture(picture.thumbnail(longest), profile=picture.profile)
    return encode_picture(convert(small, None), "jpg")


def _png_with_xmp(png: bytes, xmp: bytes) -> bytes:
    """The standard's chunk is iTXt. libvips would write zTXt, where most programs do not look."""
    chunk = io.BytesIO()
    PngImagePlugin.putchunk(chunk, b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + xmp)
    return png[:PNG_HEADER] + chunk.getvalue() + png[PNG_HEADER:]


def write_picture(path: Path, picture: Picture, texts: Mapping[str, str] | None = None) -> None:
    """For a file that the user named. Only a PNG holds `texts`."""
    require_room(path)
    with about(path):
        content = encode_picture(picture, format_of(path))
    if texts and format_of(path) == "png":
        content = _png_with_texts(content, texts)
    write_atomically(path, content)


def write_pictures(folder: Path, pictures: Mapping[str, Picture]) -> None:
    """For files whose names we chose. They replace only our own."""
    paths = {folder / name: picture for name, picture in pictures.items()}
    Ledger(folder).write({path: encode_picture(p, format_of(path)) for path, p in paths.items()})
