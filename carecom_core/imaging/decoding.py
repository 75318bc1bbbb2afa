"""Opening a picture file as a libvips image, whichever library has to decode it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pillow_heif
import pyvips
from PIL import Image

from carecom_core.imaging import tiff
from carecom_core.imaging.formats import EXPORT_IT, UNREAD, format_of
from carecom_core.imaging.pixels import Array
from carecom_core.support.errors import UserError, about
from carecom_core.support.files import require_file
from carecom_core.support.limits import MAX_PIXELS

_DAMAGE = pyvips.Error, OSError, ValueError, EOFError, Image.DecompressionBombError
_SRGB_PRIMARIES, _P3_PRIMARIES = {1, 2, 5, 6}, 12
_HDR_CURVES = {16, 18}
"""These three are code points of ITU-T H.273, by which a HEIC may name its colour space."""


@contextmanager
def opened(path: Path, *, header_only: bool = False) -> Iterator[pyvips.Image]:
    """As stored, and not yet upright. Decoding is lazy, so damage may show inside the block."""
    require_file(path)
    with about(path):
        if format_of(path) in UNREAD:
            raise UserError(f"a .{format_of(path)} file cannot be read; {EXPORT_IT}")
        try:
            yield _open(path, header_only)
        except _DAMAGE as error:
            raise UserError(f"is cut short, damaged or not a picture ({reason(error)})") from error


def to_vips(array: Array, profile: bytes | None = None) -> pyvips.Image:
    image = pyvips.Image.new_from_array(array, interpretation="auto")
    return with_blobs(image, {"icc-profile-data": profile})


def with_blobs(image: pyvips.Image, blobs: dict[str, bytes | None]) -> pyvips.Image:
    image = image.copy()
    for name, blob in blobs.items():
        if blob:
            image.set_type(pyvips.GValue.blob_type, name, blob)
    return image


def reason(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2].strip()


def _open(path: Path, header_only: bool) -> pyvips.Image:
    with path.open("rb") as file:
        is_heif = pillow_heif.get_file_mimetype(file).startswith("image/hei")
    if is_heif:  # By content: a phone's HEIC is often renamed to .jpg.
        return _open_heif(path, header_only)
    if format_of(path) == "bmp":
        with Image.open(path) as bitmap:
            _require_size(*bitmap.size)
            across, down = (dpi / 25.4 for dpi in bitmap.info.get("dpi", (0, 0)))
            return to_vips(np.asarray(bitmap.convert("RGBA"))).copy(xres=across, yres=down)
    source = pyvips.Source.new_from_file(os.fsencode(path))
    image = pyvips.Image.new_from_source(source, "", fail_on="error")
    _require_size(image.width, image.height)
    is_tiff = image.get("vips-loader").startswith("tiff")
    return tiff.mended(image, path) if is_tiff and not header_only else image


def _open_heif(path: Path, header_only: bool) -> pyvips.Image:
    """libvips' wheels lack the codec."""
    heif = pillow_heif.open_heif(path, convert_hdr_to_8bit=False)
    _require_size(*heif.size)
    if header_only:
        return pyvips.Image.black(*heif.size)
    profile = heif.info.get("icc_profile") or _named_profile(heif.info.get("nclx_profile") or {})
    image = to_vips(np.asarray(heif), profile)
    if heif.has_alpha and heif.premultiplied_alpha:
        image = image.unpremultiply().cast(image.format)
    blobs = {"exif-data": heif.info.get("exif"), "xmp-data": heif.info.get("xmp")}
    image = with_blobs(image, blobs)
    image.remove("orientation")  # libheif has turned it upright already.
    return image


def _named_profile(nclx: dict[str, int]) -> bytes | None:
    primaries = nclx.get("color_primaries", 1)
    is_hdr = nclx.get("transfer_characteristics") in _HDR_CURVES
    if is_hdr or primaries not in {*_SRGB_PRIMARIES, _P3_PRIMARIES}:
        raise UserError(f"is in an HDR or video colour space; {EXPORT_IT}")
    return bytes(pyvips.Image.profile_load("p3")) if primaries == _P3_PRIMARIES else None


def _require_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UserError(f"is {width} x {height}; the limit is {MAX_PIXELS // 10**6} megapixels")


# libvips would otherwise keep its last hundred operations alive, and their pictures with them.
pyvips.cache_set_max(0)
