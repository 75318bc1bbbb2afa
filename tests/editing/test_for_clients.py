"""Crops, groups and deliveries."""

import itertools
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from psd_tools import PSDImage

from carecom_core.editing.things import outlines
from carecom_core.imaging.box import Box
from carecom_core.imaging.crops import Crop, parse_crops
from carecom_core.scene.groups import FORESHORTENING, arranged
from carecom_core.scene.stage import mask_of
from carecom_core.support.errors import UserError
from ftopnet_core.kinds import profile_of
from support.inputs import catalogue, disc, files_under, flat_plate, pixels, save
from support.jobs import files_naming, ticked

SIDES = st.integers(1, 30)


@given(
    SIDES, SIDES, st.integers(0, 299), st.integers(0, 199), st.integers(1, 300), st.integers(1, 200)
)
def test_a_crop_holds_the_whole_product_or_is_refused(across, down, x, y, width, height):
    subject = Box(x, y, x + width, y + height).grown(0, (300, 200))
    largest = Box(0, 0, 300, 200).fitted(across / down)
    try:
        window = Crop(across, down, in_pixels=False).window((300, 200), subject)
    except UserError:
        assert subject.width > largest.width or subject.height > largest.height
    else:
        assert window.size == largest.size and window.grown(0, (300, 200)) == window
        assert window.mask((300, 200))[subject.slices].all()


def test_crops_are_read_as_people_write_them():
    assert list(map(str, parse_crops(["1:1, 4 : 5", "1080 X 1350;1:1"]))) == [
        "1:1",
        "4:5",
        "1080x1350",
    ]
    for text in ("4x5", "0:1", "wide", "99999x99999"):
        with pytest.raises(UserError, match=text):
            parse_crops([text])


@given(st.lists(st.tuples(st.floats(1, 60), st.floats(0.2, 4)), min_size=2, max_size=5))
def test_a_group_keeps_true_sizes_and_no_two_share_ground(sizes):
    corners = arranged([profile_of({}, shape, height, "standing") for height, shape in sizes])
    assert corners[:, 3] - corners[:, 1] == pytest.approx([height for height, _ in sizes])
    for one, other in itertools.combinations(corners, 2):
        depths = min(one[2:] - one[:2]) + min(other[2:] - other[:2])
        is_beside = one[2] <= other[0] or other[2] <= one[0]
        assert is_beside or abs(one[3] - other[3]) / FORESHORTENING >= depths / 2 - 1e-6


def test_the_command_draws_a_group_in_layers_with_its_crops(carecom, tmp_path):
    products = [save(disc(colour=(200, n, 30)), tmp_path / f"{n}.png") for n in (0, 100, 200)]
    (tmp_path / "products.csv").write_text("product,height_cm\n0,10\n100,30\n200,15")
    plate, out = save(flat_plate(600, 300), tmp_path / "plates/a.png"), tmp_path / "out/a.png"
    options = {"box": "300,50,580,280", "layers": "psd", "crop": ["1:1", "200x100", "1:3"]}
    said = carecom("compose", product=products, background=plate, out=out, **options).err
    layers = [layer for layer in PSDImage.open(out.with_suffix(".psd")) if "Product" in layer.name]
    assert [layer.bottom for layer in layers] == sorted(layer.bottom for layer in layers)
    heights = np.array(sorted(layer.height for layer in layers))
    assert heights / heights[-1] == pytest.approx([1 / 3, 1 / 2, 1], abs=0.02)
    left = next(
        x
        for x in range(301)
        if (pixels(out)[:, x : x + 300] == pixels(out.with_name("a.1-1.png"))).all()
    )
    assert 280 <= left <= 300 and Image.open(out.with_name("a.200x100.png")).size == (200, 100)
    assert "too large for a 1:3 crop" in said and not out.with_name("a.1-3.png").exists()


def test_a_delivery_holds_what_was_approved_and_nothing_private(browser, carecom, tmp_path):
    out, to = tmp_path / "out", tmp_path / "client"
    carecom("batch", table=catalogue(tmp_path, 1, 3), out=out)
    assert "no picture is approved" in carecom("deliver", out, status=1).err
    carecom("batch", table=ticked(out, tmp_path / "yes.csv", "p0/b0", "p0/b1", approve=1), out=out)
    history = Image.Exif()
    history[0x010D] = "/studio/secret/b1.psd"
    save(flat_plate(160, 120, 77), out / "p0/b1.png", exif=history)

    carecom("deliver", out, to=to, crop="4:5")
    pictures = {name for name in files_under(to) if name.startswith("p0")}
    assert pictures == {"p0/b0.png", "p0/b0.4-5.png", "p0/b1.png", "p0/b1.4-5.png"}
    assert (to / "p0/b0.png").read_bytes() == (out / "p0/b0.png").read_bytes()
    assert (pixels(to / "p0/b1.png") == 77).all()
    assert not files_naming(to, tmp_path, "secret", "p0/b2", "<script")
    assert "is not replaced" in carecom("deliver", out, to=to, status=1).err
    carecom("deliver", out, to=tmp_path / "client.zip", crop="4:5")
    assert set(zipfile.ZipFile(tmp_path / "client.zip").namelist()) == set(files_under(to))

    phone = browser.new_page(viewport={"width": 360, "height": 740}, offline=True)
    phone.goto((to / "index.html").as_uri())
    phone.wait_for_function("[...document.images].filter(image => image.naturalWidth).length === 2")
    assert phone.evaluate("document.documentElement.scrollWidth") == 360


def test_an_outline_keeps_its_holes_and_its_parts():
    y, x = np.mgrid[:200, :300]
    ring, block = 15 - abs(np.hypot(x - 90, y - 100) - 50), np.minimum(30 - abs(y - 170), x - 240.0)
    logits = np.maximum(ring, block)
    polygons = outlines(logits)
    wrong = (mask_of(polygons, (300, 200)) > 0) != (logits > 0)
    assert len(polygons) == 2 and not wrong[abs(logits) > 2].any()
