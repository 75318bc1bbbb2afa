"""Resolution, rights and XMP go through; a position never does. Pillow is the witness."""

import contextlib
import io
from dataclasses import replace

import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps, PngImagePlugin
from psd_tools import PSDImage

from carecom_core.api import Box, Look, UserError, compose, read_picture, write_picture
from carecom_core.imaging.export import layer_files
from carecom_core.imaging.files import read_size
from carecom_core.imaging.metadata import PARTLY_GENERATED, SOURCE_TYPE, WHOLLY_GENERATED
from carecom_core.imaging.xmp import Packet
from support.inputs import disc, noise_plate, product_of, save
from support.renderers import Drawing

TAGS, BOX = ExifTags.Base, Box(20, 20, 70, 70)
RIGHTS = "© 2027 Zoë & 山田 (UK)"
CAPTURE = "http://cv.iptc.org/newscodes/digitalsourcetype/digitalCapture"
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about=""
 xmlns:e="http://ns.adobe.com/exif/1.0/" xmlns:t="http://ns.adobe.com/tiff/1.0/"
 xmlns:ext="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" xmlns:ps="http://ns.adobe.com/photoshop/1.0/"
 xmlns:mm="http://ns.adobe.com/xap/1.0/mm/" e:GPSLatitude="51,30.7N" t:Orientation="6"
 ext:DigitalSourceType="{source}" ps:Credit="{credit}">
<ext:LocationCreated rdf:parseType="Resource"><e:GPSLongitude>0,7.6W</e:GPSLongitude>
</ext:LocationCreated><mm:History>/Clients/Secret/plate.psd</mm:History>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def plate(path, source=CAPTURE, credit="The Agency"):
    """300 dpi, with rights, a source type and a position."""
    exif, xmp = Image.Exif(), XMP.format(source=source, credit=credit).encode()
    exif.update({TAGS.Copyright: RIGHTS.encode(), TAGS.XResolution: 300.0, TAGS.YResolution: 300.0})
    image, text = Image.fromarray(noise_plate(90, 80).pixels), PngImagePlugin.PngInfo()
    if path.suffix == ".tif":
        exif[TAGS.XMLPacket] = xmp
        return save(image, path, exif=exif, dpi=(300, 300))
    exif[TAGS.GPSInfo] = {1: "N", 2: (51.0, 30.0, 42.0)}
    if path.suffix == ".heic":
        pillow_heif.from_pillow(image).save(path, exif=exif.tobytes(), xmp=xmp)
        return path
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    return save(image, path, exif=exif, xmp=xmp, pnginfo=text, dpi=(300, 300))


def witnessed(path):
    with Image.open(path) as image:
        image.load()
        exif = dict(image.getexif())
        dpi = image.info.get("dpi", [exif.get(TAGS.XResolution)])[0]
        return round(float(dpi)), exif, image.info.get("xmp", b"").decode()


@pytest.mark.parametrize("written", ["png", "jpg", "tif", "webp"])
@pytest.mark.parametrize("given_as", ["png", "jpg", "tif", "webp", "heic"])
def test_a_result_has_its_backgrounds_rights_and_not_its_position(tmp_path, given_as, written):
    background = read_picture(plate(tmp_path / f"plate.{given_as}"))
    write_picture(
        out := tmp_path / f"out.{written}", compose(product_of(disc()), background, BOX).picture
    )
    dpi, exif, xmp = witnessed(out)
    assert dpi == 300 and exif[TAGS.Copyright].encode("latin-1").decode() == RIGHTS
    assert CAPTURE in xmp and "The Agency" in xmp and RIGHTS.replace("&", "&amp;") in xmp
    assert TAGS.GPSInfo not in exif and exif.get(TAGS.Orientation, 1) == 1
    assert not [word for word in ("GPS", "7.6W", "Secret", "Orientation") if word in xmp]


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp"])
def test_a_background_without_a_resolution_gives_72_dpi(tmp_path, suffix):
    write_picture(
        tmp_path / f"out.{suffix}", read_picture(save(noise_plate(9, 9), tmp_path / "in.tif"))
    )
    assert witnessed(tmp_path / f"out.{suffix}")[0] == 72


@pytest.mark.parametrize(("was", "becomes"), [(CAPTURE, PARTLY_GENERATED), (WHOLLY_GENERATED,) * 2])
def test_a_generative_picture_and_its_layers_say_so(tmp_path, was, becomes):
    background = read_picture(plate(tmp_path / "plate.png", was, credit="so long " * 10_000))
    model = Drawing(lambda canvases: [1 - canvases[0].pixels], look=Look(background_back=False))
    made = compose(product_of(disc()), background, BOX, model)
    write_picture(tmp_path / "out.jpg", made.picture)
    (tmp_path / "layer.png").write_bytes(
        layer_files(made.layers, background, "png")[".product.png"]
    )
    for dpi, _, xmp in map(witnessed, (tmp_path / "out.jpg", tmp_path / "layer.png")):
        assert dpi == 300 and xmp.count("digitalsourcetype") == 1 and becomes in xmp
    resources = PSDImage.open(
        io.BytesIO(layer_files(made.layers, background, "psd")[".psd"])
    ).image_resources
    assert resources.get_data(
        1005
    ).horizontal == 300 << 16 and becomes.encode() in resources.get_data(1060)


def test_rights_in_a_pngs_text_or_in_old_iptc_are_found(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_text("Copyright", "Mine")
    assert (
        read_picture(save(noise_plate(9, 9), tmp_path / "a.png", pnginfo=text)).metadata.copyright
        == "Mine"
    )
    block = b"Photoshop 3.0\x008BIM\x04\x04\0\0\0\0\0\x0a\x1c\x02\x74\0\x05Mi\xf1e!"
    segment = b"\xff\xed" + (len(block) + 2).to_bytes(2, "big") + block
    path = save(noise_plate(9, 9), tmp_path / "a.jpg", extra=segment)
    assert read_picture(path).metadata.copyright == "Miñe!"


def test_damaged_xmp_is_left_out_with_a_note(tmp_path):
    picture = read_picture(save(noise_plate(9, 9), tmp_path / "a.jpg", xmp=b"<x GPSLatitude="))
    assert "XMP is damaged" in picture.notes[0] and picture.metadata.xmp == b""


@given(st.integers(0, len(XMP)), st.integers(0, 40), st.binary(max_size=6))
def test_no_mangled_packet_crashes_or_keeps_a_named_position(start, length, filling):
    sound = XMP.encode()
    with contextlib.suppress(ValueError):
        packet = Packet(sound[:start] + filling + sound[start + length :])
        packet.set(SOURCE_TYPE, CAPTURE)
        assert Packet(bytes(packet)).get(SOURCE_TYPE) == CAPTURE
        assert b'GPSLatitude="' not in bytes(packet) and b"<e:GPS" not in bytes(packet)


@pytest.mark.parametrize("name", ["IMG_1.HEIC", "renamed.jpg"])
def test_a_phones_heic_is_read_upright_and_in_its_profile(tmp_path, wide_profile, name):
    stored, exif = disc((640, 480), hidden=(20, 60, 200)).convert("RGB"), Image.Exif()
    stored.paste("white", (0, 0, 200, 100))
    exif[TAGS.Orientation] = 6
    stored.info |= {"exif": exif.tobytes(), "icc_profile": wide_profile}
    heif = pillow_heif.from_bytes("RGB", stored.size, stored.tobytes())
    heif.save(tmp_path / name, quality=95, **stored.info)
    picture = read_picture(tmp_path / name)
    assert (
        picture.size == read_size(tmp_path / name) == (480, 640) and picture.profile == wide_profile
    )
    assert np.abs(picture.pixels - np.array(ImageOps.exif_transpose(stored), int)).mean() < 2

    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-900])
    with pytest.raises(UserError, match="is cut short"):
        read_picture(tmp_path / name)


def test_a_turned_tiff_is_upright(tmp_path):
    path = save(noise_plate(12, 8), tmp_path / "a.tif", tiffinfo={TAGS.Orientation: 6})
    assert np.array_equal(read_picture(path).pixels, np.rot90(noise_plate(12, 8).pixels, -1))


def test_a_heic_in_tiles_is_whole(tmp_path):
    ramp = Image.radial_gradient("L").resize((700, 600)).convert("RGB")
    pillow_heif.encode("RGB", ramp.size, ramp.tobytes(), tmp_path / "a.heic", tile_size=256)
    assert np.abs(read_picture(tmp_path / "a.heic").pixels - np.array(ramp, int)).mean() < 2


def test_a_deep_heic_keeps_its_depth_and_an_hdr_one_is_named(tmp_path):
    grey = np.full((64, 64, 3), 30_000, np.uint16).tobytes()
    pillow_heif.encode("RGB;16", (64, 64), grey, tmp_path / "deep.heic", quality=-1)
    assert np.abs(read_picture(tmp_path / "deep.heic").pixels.astype(int) - 30_000).max() < 130
    hdr = {"color_primaries": 9, "transfer_characteristics": 18}
    pillow_heif.encode("RGB;16", (64, 64), grey, tmp_path / "hdr.heic", **hdr)
    with pytest.raises(UserError, match="HDR"):
        read_picture(tmp_path / "hdr.heic")


@pytest.mark.parametrize("extras", [[0], [0, 0], [2, 0], [0, 2]])
def test_only_a_tiffs_real_alpha_is_transparency(tmp_path, extras):
    colours, levels = noise_plate(9, 7).pixels, {0: 48, 2: 200}
    planes = np.dstack([colours, *(np.full((7, 9), levels[kind], np.uint8) for kind in extras)])
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", extrasamples=extras)
    picture = read_picture(tmp_path / "a.tif")
    assert np.array_equal(picture.pixels, colours)
    assert (picture.alpha == 200).all() if 2 in extras else picture.alpha is None


@pytest.mark.parametrize("suffix", ["dng", "psd", "jxl"])
def test_a_format_that_cannot_be_read_is_not_called_damaged(tmp_path, suffix):
    with pytest.raises(UserError, match=f"a .{suffix} file cannot be read; export it"):
        read_picture(save(noise_plate(9, 9), tmp_path / f"a.{suffix}", format="TIFF"))


@pytest.mark.parametrize("is_clear", [False, True])
def test_a_psd_has_real_transparency_and_the_whole_product_under_a_mask(is_clear):
    background, in_front = noise_plate(90, 80), Box(45, 0, 90, 80).mask((90, 80))
    if is_clear:
        background = replace(
            background, alpha=Box(0, 50, 90, 80).mask((90, 80)).astype(np.uint8) * 255
        )
    whole, hidden = (
        compose(product_of(disc()), background, BOX, in_front=m) for m in (None, in_front)
    )
    for made in (whole, hidden):
        document = PSDImage.open(io.BytesIO(layer_files(made.layers, background, "psd")[".psd"]))
        product = np.array(document[2].topil(), int)
        assert product[0, 0, 3] == 0 and document[2].has_mask() == (made is hidden)
        assert np.abs(product[25, 40] - [*whole.picture.pixels[45, 60], 255]).max() <= 1
        seen = made.picture.crop(background.frame) * 255
        for image in (document.topil(), document.composite(force=True)):
            over_white = Image.alpha_composite(
                Image.new("RGBA", image.size, "white"), image.convert("RGBA")
            )
            assert np.abs(np.array(over_white)[..., :3] - seen).max() <= 3
