"""What libvips cannot do with a TIFF: tell a spot channel from alpha, and keep its rights tags."""

import io
from pathlib import Path

import pyvips
from PIL import ExifTags, Image

from carecom_core.imaging.metadata import Metadata
from carecom_core.imaging.pixels import Array

TAGS = ExifTags.Base
UNSPECIFIED = 0
"""An extra sample that is not transparency, such as a selection that Photoshop saved."""


def mended(image: pyvips.Image, path: Path) -> pyvips.Image:
    """With real transparency as its only extra band, and with its rights as EXIF."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        extras, exif = page.extrasamples, Image.Exif()
        for tag in (TAGS.Copyright, TAGS.Artist):
            if isinstance(text := page.tags.valueof(tag), str):
                exif[tag] = text.encode()
    colours = image.bands - len(extras)
    alphas = [colours + n for n, kind in enumerate(extras) if kind != UNSPECIFIED]
    image = image[:colours].bandjoin(image[alphas[0]]) if alphas else image[:colours].copy()
    image.set_type(pyvips.GValue.blob_type, "exif-data", exif.tobytes())
    return image


def encode(array: Array, profile: bytes | None, metadata: Metadata) -> bytes:
    import tifffile

    values = (
        (TAGS.InterColorProfile, tifffile.DATATYPE.UNDEFINED, profile),
        (TAGS.XMLPacket, tifffile.DATATYPE.BYTE, metadata.xmp),
        (TAGS.Copyright, tifffile.DATATYPE.ASCII, metadata.copyright.encode()),
        (TAGS.Artist, tifffile.DATATYPE.ASCII, metadata.artist.encode()),
    )
    file = io.BytesIO()
    tifffile.imwrite(
        file,
        array,
        photometric="rgb",
        planarconfig="contig",
        extrasamples=["unassalpha"] * (array.shape[2] - 3),
        compression="zlib",
        predictor=True,
        resolution=metadata.dpi,
        resolutionunit="inch",
        extratags=[(int(tag), kind, len(data), data, True) for tag, kind, data in values if data],
        software=False,
        metadata=None,
    )
    return file.getvalue()
