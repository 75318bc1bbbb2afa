"""Reading and writing picture files with libvips, which keeps 16 bits and profiles."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
from natsort import natsorted, ns
from PIL import Image

from carecom_core.imaging.box import Size
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, to_depth
from carecom_core.support.errors import UserError, about
from carecom_core.support.files import require_file, write_atomically
from carecom_core.support.limits import MAX_PIXELS

_JPEG = {"Q": 97, "subsample_mode": "off"}
_TIFF = {"compression": "deflate", "predictor": "horizontal"}
WRITERS: dict[str, dict[str, Any]] = {
    "png": {"compression": 1, "filter": "up"},
    "jpg": _JPEG,
    "jpeg": _JPEG,
    "tif": _TIFF,
    "tiff": _TIFF,
    "webp": {"lossless": True, "effort": 1},
}
_DEEP_FORMATS = {"png", "tif", "tiff"}
_READ_FORMATS = {*WRITERS, "jpe", "jfif", "mpo", "avif", "heic", "heif", "gif", "bmp"}


def format_of(path: Path) -> str:
    return path.suffix[1:].lower()


def is_hidden(path: Path) -> bool:
    """Whether this is something that an operating system or an archiver leaves in folders."""
    return path.name.startswith((".", "~$")) or path.name in {"__MACOSX", "@eaDir"}


def list_folder(folder: Path) -> list[Path]:
    """A folder's pictures and subfolders in natural name order, without stray files."""
    try:
        entries = [
            path
            for path in sorted(folder.iterdir())
            if not is_hidden(path) and (format_of(path) in _READ_FORMATS or path.is_dir())
        ]
    except OSError as error:
        raise UserError(f"{folder}: cannot be listed: {error.strerror}") from error
    return natsorted(entries, key=lambda path: (path.stem, path.suffix), alg=ns.IGNORECASE)


def list_pictures(folder: Path) -> list[Path]:
    return [path for path in list_folder(folder) if not path.is_dir()]


def read_size(path: Path) -> Size:
    """The upright size, from the header alone."""
    with _opened(path) as image:
        return image.width, image.height


def read_orientation(path: Path) -> int:
    """The EXIF orientation, which reading undoes. 1 is upright as stored."""
    with _opened(path, upright=False) as image:
        return int(image.get("orientation")) if image.get_typeof("orientation") else 1


def turned_upright(array: Array, orientation: int) -> Array:
    image = pyvips.Image.new_from_array(array).copy()
    image.set_type(pyvips.GValue.gint_type, "orientation", orientation)
    return image.autorot().numpy().reshape(-1, array.shape[orientation < 5])


def read_picture(path: Path) -> Picture:
    """The first frame, upright, as RGB in the file's own depth and profile."""
    with _opened(path) as image:
        profile = image.get("icc-profile-data") if image.get_typeof("icc-profile-data") else None
        space, depth = image.interpretation, 8 if image.format == "uchar" else 16
        notes: tuple[str, ...] = ()
        if space == "cmyk" or (profile and profile[16:20] == b"GRAY" and image.bands < 3):
            notes = (f"converted from {'CMYK' if space == 'cmyk' else 'a grey profile'} to sRGB",)
            image = image.icc_transform("srgb", embedded=True, depth=depth, intent="relative")
        if notes or (profile and profile[16:20] != b"RGB "):
            profile = None
        array = image.colourspace("srgb" if depth == 8 else "rgb16").numpy()
    alpha = array[..., 3] if array.shape[2] > 3 else None
    if alpha is not None and alpha.min() == np.iinfo(alpha.dtype).max:
        alpha = None
    return Picture(np.ascontiguousarray(array[..., :3]), alpha, profile, notes)


def convert(picture: Picture, profile: bytes | None) -> Picture:
    """The same colours in another RGB profile."""
    if picture.profile == profile:
        return picture
    image = _to_vips(to_depth(picture.pixels, np.uint16), picture.profile)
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


def require_format(path: Path) -> None:
    if format_of(path) not in WRITERS:
        raise UserError(f"{path}: cannot write this format; use one of {', '.join(WRITERS)}")


def encode_picture(picture: Picture, suffix: str) -> bytes:
    """A file's bytes. 16 bits and transparency are kept where the format has them."""
    deep = picture.pixels.dtype == np.uint16 and suffix in _DEEP_FORMATS
    flatten = picture.alpha is not None and WRITERS[suffix] is _JPEG
    array = picture.crop(picture.frame) if flatten else picture.channels()
    array = to_depth(array, np.uint16 if deep else np.uint8)
    try:
        image = _to_vips(array, picture.profile)
        return bytes(image.write_to_buffer(f".{suffix}", keep="icc", **WRITERS[suffix]))
    except pyvips.Error as error:
        raise UserError(f"cannot be saved as {suffix}: {_reason(error)}") from error


def write_picture(path: Path, picture: Picture) -> None:
    require_format(path)
    with about(path):
        content = encode_picture(picture, format_of(path))
    write_atomically(path, content)


def _to_vips(array: Array, profile: bytes | None) -> pyvips.Image:
    image = pyvips.Image.new_from_array(array, interpretation="auto").copy()
    if profile:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
    return image


@contextmanager
def _opened(path: Path, *, upright: bool = True) -> Iterator[pyvips.Image]:
    require_file(path)
    with about(path):
        try:
            if format_of(path) == "bmp":  # The one common format that libvips lacks.
                with Image.open(path) as bitmap:
                    image = _to_vips(np.asarray(bitmap.convert("RGBA")), None)
            else:
                source = pyvips.Source.new_from_file(str(path))
                image = pyvips.Image.new_from_source(source, "", fail_on="error")
            if image.width * image.height > MAX_PIXELS:
                raise UserError(
                    f"is {image.width} x {image.height}; "
                    f"the limit is {MAX_PIXELS // 10**6} megapixels"
                )
            yield image.autorot() if upright else image
        except (pyvips.Error, OSError, Image.DecompressionBombError) as error:
            raise UserError(f"is cut short, damaged or not a picture ({_reason(error)})") from error


def _reason(error: Exception) -> str:
    return str(error).strip().splitlines()[-1].strip()


# libvips would otherwise keep its last hundred operations alive, and their pictures with them.
pyvips.cache_set_max(0)
