"""`carecom cut`, and bare photos in the other commands."""

from functools import partial

import numpy as np
import pytest
from PIL import Image

from carecom_core.products.cutting.prompts import overlap
from support.inputs import disc, noise_plate, save


@pytest.fixture
def cut(carecom, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(disc(), tmp_path / "product/front.png")
    return partial(carecom, "cut", product="product", out="cut")


def test_each_view_is_written_upright_and_whole(cut, tmp_path):
    photo, exif = disc((600, 600), hidden=(120, 170, 210)), Image.Exif()
    truth = np.array(photo)[..., 3] > 0
    exif[0x0112] = 6
    save(
        photo.convert("RGB").crop((0, 0, 600, 560)).rotate(90, expand=True),
        tmp_path / "product/side.jpg",
        exif=exif,
        quality=95,
    )
    assert cut().out.split() == ["cut/front.png", "cut/side.png"]
    with Image.open("cut/side.png") as side:
        assert (side.mode, side.size) == ("RGBA", (600, 560))
        assert overlap(np.array(side)[..., 3] > 127, truth[:560]) > 0.99


def test_only_its_own_untouched_files_are_replaced(cut, tmp_path):
    cut()
    save(disc((90, 90)), tmp_path / "product/front.png")
    cut()
    retouched = save(disc((50, 50)), tmp_path / "cut/front.png").read_bytes()
    assert "was changed since we wrote it" in cut(status=1).err
    assert "is one of the inputs" in cut(out="product", status=1).err
    assert (tmp_path / "cut/front.png").read_bytes() == retouched


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "5,5"}, "say with --view"),
        ({"keep": "500,5", "view": "front"}, "front.png: the point 500,5 is outside the 120 x 100"),
        ({"drop": "middle"}, "not two whole numbers"),
        ({"box": "0,0,900,50", "view": "back"}, "reaches outside"),
    ],
)
def test_a_bad_hint_is_explained(cut, tmp_path, options, message):
    save(disc(), tmp_path / "product/back.png")
    assert message in cut(**options, status=1).err
    assert not list(tmp_path.glob("cut/*"))


def test_a_doubtful_cut_out_flags_every_picture_and_a_blank_one_fails_alone(carecom, tmp_path):
    cropped = disc((400, 400), hidden=(250, 250, 250)).convert("RGB").crop((0, 0, 400, 260))
    save(cropped, tmp_path / "products/cropped.png")
    save(Image.new("RGB", (50, 50), "grey"), tmp_path / "products/blank.png")
    save(disc(), tmp_path / "products/sound.png")
    for n in range(2):
        save(noise_plate(160, 120, seed=n), tmp_path / f"backgrounds/{n}.png")
    folders = {name: tmp_path / name for name in ("products", "backgrounds", "out")}
    said = carecom("batch", **folders, status=1)
    assert "4 made" in said.out and "2 failed" in said.out
    assert said.err.count("doubtful cut-out of cropped.png") == 2
    assert "runs out of the frame" in said.err and "blank.png: no product stands out" in said.err
