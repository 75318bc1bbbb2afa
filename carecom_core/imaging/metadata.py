"""What a result inherits from its background: resolution, rights and XMP, and never a position."""

from __future__ import annotations

import io
import re
import struct
from contextlib import suppress
from dataclasses import dataclass, replace

import pyvips
from PIL import ExifTags, Image

from carecom_core.imaging.xmp import Packet
from carecom_core.support.files import legible

TAGS = ExifTags.Base
SCREEN_DPI = 72.0, 72.0
MM_PER_INCH = 25.4
"""libvips counts pixels in a millimetre, and says 1 for a file that gives no resolution."""
CENTIMETRES = 3
"""EXIF's code for that unit."""

SOURCE_TYPE = "Iptc4xmpExt:DigitalSourceType"
WHOLLY_GENERATED, PARTLY_GENERATED = (
    f"http://cv.iptc.org/newscodes/digitalsourcetype/{code}"
    for code in ("trainedAlgorithmicMedia", "compositeWithTrainedAlgorithmicMedia")
)
JPEG_XMP_LIMIT = 60_000
"""In bytes. libvips leaves out a larger packet."""
EXIF_TEXT_LIMIT = 2000
IIM_COPYRIGHT, IIM_BYLINE = 116, 80
"""Data sets in record 2 of IPTC's older, binary form."""


@dataclass(frozen=True)
class Metadata:
    dpi: tuple[float, float] = SCREEN_DPI
    copyright: str = ""
    artist: str = ""
    xmp: bytes = b""
    """It repeats the copyright and the artist, since every format can hold it."""

    @classmethod
    def of(cls, image: pyvips.Image, packet: Packet) -> Metadata:
        exif = Image.Exif()
        with suppress(SyntaxError, struct.error):
            exif.load(blob_of(image, "exif-data") or b"")

        def stated(tag: int, png_keyword: str, iim_number: int) -> str:
            in_exif = _text(str(exif.get(tag, "")).encode("latin-1", "replace"))
            return in_exif or _png_text(image, png_keyword) or _iim_text(image, iim_number)

        rights = stated(TAGS.Copyright, "Copyright", IIM_COPYRIGHT)
        artist = stated(TAGS.Artist, "Author", IIM_BYLINE)
        return cls(_dpi(image, exif), rights, artist)._with(packet)

    def generated(self) -> Metadata:
        """For a picture in which a generative model drew the product."""
        packet = Packet(self.xmp)
        if packet.get(SOURCE_TYPE) != WHOLLY_GENERATED:
            packet.set(SOURCE_TYPE, PARTLY_GENERATED)
        return self._with(packet)

    def within_jpeg_limit(self) -> Metadata:
        """Of a packet that is too large, the rights and the source type are kept."""
        if len(self.xmp) <= JPEG_XMP_LIMIT:
            return self
        packet = Packet()
        if source := Packet(self.xmp).get(SOURCE_TYPE):
            packet.set(SOURCE_TYPE, source)
        return self._with(packet)

    def attached_to(self, image: pyvips.Image) -> pyvips.Image:
        image = image.copy(xres=self.dpi[0] / MM_PER_INCH, yres=self.dpi[1] / MM_PER_INCH)
        if self.xmp:
            image.set_type(pyvips.GValue.blob_type, "xmp-data", self.xmp)
        if self.copyright or self.artist:
            parsed = _parsed_by_vips(self._exif())
            for name in parsed.get_fields():
                if name.startswith("exif-"):
                    image.set_type(parsed.get_typeof(name), name, parsed.get(name))
        return image

    def _exif(self) -> Image.Exif:
        texts = {TAGS.Copyright: self.copyright, TAGS.Artist: self.artist}
        exif = Image.Exif()
        exif[TAGS.YCbCrPositioning] = 1  # Centred. A JPEG's EXIF must say.
        exif.update({tag: text.encode()[:EXIF_TEXT_LIMIT] for tag, text in texts.items() if text})
        return exif

    def _with(self, packet: Packet) -> Metadata:
        """Where both name the rights, the packet's word counts: it alone is surely Unicode."""
        names = ("dc:rights", self.copyright, "Alt"), ("dc:creator", self.artist, "Seq")
        for name, text, container in names:
            if text and not packet.get(name):
                packet.set(name, text, container)
        rights, artist = (packet.get(name) for name, _, _ in names)
        return replace(self, copyright=rights, artist=artist, xmp=bytes(packet))


def blob_of(image: pyvips.Image, name: str) -> bytes | None:
    return bytes(image.get(name)) if image.get_typeof(name) else None


def _parsed_by_vips(exif: Image.Exif) -> pyvips.Image:
    """libvips turns a tag that it is given into ASCII, and keeps one that it has read as it was."""
    carrier = io.BytesIO()
    Image.new("L", (1, 1)).save(carrier, "JPEG", exif=exif)
    return pyvips.Image.new_from_buffer(carrier.getvalue(), "")


def _dpi(image: pyvips.Image, exif: Image.Exif) -> tuple[float, float]:
    """PNG stores whole pixels a metre, so 300 comes back as 299.9994 until it is rounded."""
    stored = image.xres * MM_PER_INCH, image.yres * MM_PER_INCH
    if min(stored) <= MM_PER_INCH:  # WebP, AVIF and HEIC have it only in their EXIF.
        scale = 2.54 if exif.get(TAGS.ResolutionUnit) == CENTIMETRES else 1
        with suppress(KeyError, TypeError, ValueError):
            stored = scale * float(exif[TAGS.XResolution]), scale * float(exif[TAGS.YResolution])
    across, down = (round(dpi, 1) for dpi in stored)
    return (
        (across, down) if all(MM_PER_INCH < dpi < 2**15 for dpi in (across, down)) else SCREEN_DPI
    )


def _png_text(image: pyvips.Image, keyword: str) -> str:
    for name in image.get_fields():
        if re.fullmatch(rf"png-comment-\d+-{keyword}", name):
            with suppress(UnicodeDecodeError):
                return _text(image.get(name).encode())
    return ""


def _iim_text(image: pyvips.Image, number: int) -> str:
    """A data set is 0x1C, its record and its number, two bytes of length, and the text."""
    _, _, rest = (blob_of(image, "iptc-data") or b"").partition(bytes([0x1C, 2, number]))
    return _text(rest[2 : 2 + int.from_bytes(rest[:2], "big")])


def _text(stored: bytes) -> str:
    """UTF-8 or Latin-1, without the control characters that XML forbids."""
    text = legible(stored.decode(errors="surrogateescape"))
    return re.sub(r"[\x00-\x1f\ufffe\uffff]+", " ", text).strip()
