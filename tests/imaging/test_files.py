import csv
import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps, JpegImagePlugin

from carecom_core.api import (
    Box,
    Exact,
    Look,
    Picture,
    UserError,
    compose,
    read_picture,
    read_product,
    write_picture,
)
from carecom_core.imaging.files import convert
from carecom_core.imaging.pixels import to_depth
from support.inputs import RED, disc, noise_plate, product_of, save

UNREAD = Exact(Look(read_plate="never"))


def forms(shared):
    with (shared / "data/image-forms/index.csv").open() as index:
        return [(shared / "data/image-forms" / row["file"], row) for row in csv.DictReader(index)]


def test_every_form_reads_as_pillow_shows_it(shared):
    for path, row in forms(shared):
        picture = read_picture(path)
        if row["pillow_mode"] == "CMYK":
            assert "CMYK" in picture.notes[0]
        elif row["pillow_mode"] != "I;16":  # Pillow clips those.
            with Image.open(path) as image:
                expected = np.array(ImageOps.exif_transpose(image).convert("RGBA"), int)
            shown = expected[..., 3] > 127  # Premultiplied colour is imprecise where it is faint.
            difference = np.abs(to_depth(picture.pixels, np.uint8) - expected[..., :3])[shown]
            assert difference.sum() <= 1.5 * difference.size, path


def test_every_form_composites_like_its_clean_equivalent(shared, tmp_path):
    product, found = product_of(disc()), forms(shared)
    assert len(found) == 197
    for path, _ in found:
        picture = read_picture(path)
        write_picture(tmp_path / "clean.tif", picture)
        width, height = picture.size
        box = Box(width // 4, height // 4, width // 2 + 1, height // 2 + 1)
        made, clean = (
            compose(product, each, box, UNREAD)
            for each in (picture, read_picture(tmp_path / "clean.tif"))
        )
        assert np.array_equal(made.picture.channels(), clean.picture.channels()), path
        assert np.array_equal(
            made.picture.pixels[~made.edit_mask], picture.pixels[~made.edit_mask]
        ), path
        assert (made.picture.profile, made.picture.pixels.dtype) == (
            picture.profile,
            picture.pixels.dtype,
        )


def test_every_form_with_transparency_is_a_product(shared):
    transparent = [path for path, _ in forms(shared) if read_picture(path).alpha is not None]
    assert len(transparent) > 25
    for path in transparent:
        assert compose(
            read_product(path), noise_plate(90, 90), Box(20, 20, 70, 70)
        ).edit_mask.any(), path


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientations(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    path = save(noise_plate(12, 8), tmp_path / "TURNED.PNG", exif=exif)
    with Image.open(path) as image:
        upright = np.array(ImageOps.exif_transpose(image))
    write_picture(tmp_path / "again.png", read_picture(path))
    assert np.array_equal(read_picture(tmp_path / "again.png").pixels, upright)


@pytest.mark.parametrize("suffix", ["png", "TIF"])
def test_sixteen_bits_and_the_profile_survive(tmp_path, wide_profile, suffix):
    picture = replace(noise_plate(9, 7, dtype=np.uint16), profile=wide_profile)
    write_picture(tmp_path / f"[deep].{suffix}", picture)
    again = read_picture(tmp_path / f"[deep].{suffix}")
    assert np.array_equal(again.pixels, picture.pixels)
    assert again.profile == wide_profile


def test_a_product_keeps_its_colour_in_a_wide_background(wide_profile):
    plate = Picture(np.full((90, 90, 3), 200, np.uint8), profile=wide_profile)
    made = compose(product_of(disc()), plate, Box(20, 20, 70, 70), Exact(Look(match=0))).picture
    assert np.abs(made.pixels[45, 45].astype(int) - RED).max() > 10
    assert np.abs(convert(made, None).pixels[45, 45] / 257 - RED).max() < 2


def test_jpeg_has_full_chroma_and_hides_what_transparency_hid(tmp_path):
    write_picture(tmp_path / "out.jpg", read_picture(save(disc(), tmp_path / "in.png")))
    with Image.open(tmp_path / "out.jpg") as image:
        assert JpegImagePlugin.get_sampling(image) == 0
        assert image.getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp", "bmp"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_truncated_file_is_named(tmp_path, suffix, kept):
    path = save(noise_plate(200, 200), tmp_path / f"cut.{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(UserError, match=f"cut.{suffix}: is cut short"):
        read_picture(path)


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    content = bytearray(save(noise_plate(8, 8), tmp_path / "vast.png").read_bytes())
    content[16:24] = struct.pack(">II", 90_000, 90_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "vast.png").write_bytes(content)
    with pytest.raises(UserError, match="90000 x 90000; the limit is 200 megapixels"):
        read_picture(tmp_path / "vast.png")
