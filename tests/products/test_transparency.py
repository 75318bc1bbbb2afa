"""Transparent files: the product alone, and without a model."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from carecom_core.api import Box, Exact, Look, compose, read_product
from carecom_core.products.cutting.photo import Photo
from carecom_core.products.folders import ViewFiles
from carecom_core.products.reading import read_source
from support.inputs import RED, flat_plate, noise_plate, save

SIZE, BODY = (500, 500), Box(180, 80, 300, 380)


def layer(box, colour, blur=0):
    alpha = Image.new("L", SIZE)
    ImageDraw.Draw(alpha).rectangle((box.x1, box.y1, box.x2 - 1, box.y2 - 1), colour[3])
    image = Image.new("RGBA", SIZE, colour)
    image.putalpha(alpha.filter(ImageFilter.GaussianBlur(blur)))
    return image


def stacked(*layers):
    image = Image.new("RGBA", SIZE)
    for each in layers:
        image.alpha_composite(each)
    return image


SOFT_SHADOW = layer(Box(140, 360, 420, 410), (0, 0, 0, 150), blur=14)
SURROUNDS = {
    "soft shadow": SOFT_SHADOW,
    "hard shadow": layer(Box(200, 350, 440, 400), (0, 0, 0, 110)),
    "drop shadow": layer(BODY.moved(15, 15), (0, 0, 0, 120), blur=5),
    "distant smudge": layer(Box(30, 30, 90, 70), (90, 90, 90, 102), blur=8),
    "pale reflection": layer(Box(185, 370, 295, 430), (220, 160, 160, 90), blur=10),
}


@pytest.mark.parametrize("palette", [False, True])
@pytest.mark.parametrize("name", SURROUNDS)
def test_the_product_alone_fills_its_bounds(tmp_path, name, palette):
    image = stacked(SURROUNDS[name], layer(BODY, (*RED, 255)))
    if palette:
        image.putalpha(image.getchannel("A").point(lambda level: round(level / 15) * 15))
    view = read_product(save(image, tmp_path / "p.png")).hero
    assert view.bounds == BODY
    assert np.array_equal(view.matte, 255 * BODY.mask(SIZE))


@pytest.mark.parametrize("shadow", [[], [SOFT_SHADOW]])
@pytest.mark.parametrize("glass", [(235, 240, 240, 25), (235, 240, 240, 40), (10, 20, 10, 40)])
def test_faint_glass_is_whole_and_stands_on_its_own_base(tmp_path, glass, shadow):
    label = layer(Box(180, 200, 300, 280), (*RED, 255))
    product = read_product(save(stacked(*shadow, layer(BODY, glass), label), tmp_path / "p.png"))
    assert np.abs(np.subtract(product.hero.bounds.corners, BODY.corners)).max() <= 3
    assert product.hero.matte[120, 240] == glass[3]
    made = compose(
        product, flat_plate(400, 400, 200), Box(100, 50, 300, 350), Exact(Look(cast_shadow=0))
    )
    darkest_row = made.layers.shadow.alpha.sum(axis=1).argmax() + made.layers.shadow.box.y1
    assert abs(darkest_row - 350) < 10


def test_a_feathered_edge_is_not_taken_for_a_shadow(tmp_path):
    image = layer(BODY, (*RED, 255), blur=3)
    matte = read_product(save(image, tmp_path / "p.png")).hero.matte
    assert np.abs(matte.astype(int) - image.getchannel("A")).max() <= 3


def test_an_edge_that_was_blended_with_black_leaves_no_rim(tmp_path):
    rgba = np.array(layer(BODY, (245, 240, 235, 255), blur=4))
    rgba[..., :3] = rgba[..., :3] * (rgba[..., 3:] / 255)
    product = read_product(save(Image.fromarray(rgba), tmp_path / "p.png"))
    bare = Exact(Look(match=0, contact_shadow=0, cast_shadow=0))
    assert (
        compose(
            product, flat_plate(400, 400, 240), Box(50, 40, 350, 360), bare
        ).picture.pixels.min()
        > 228
    )


def test_one_pixel_at_254_does_not_make_a_photo_transparent(tmp_path):
    image = Image.fromarray(noise_plate(120, 100).pixels).convert("RGBA")
    image.putpixel((5, 5), (0, 0, 0, 254))
    assert isinstance(read_source(ViewFiles(save(image, tmp_path / "p.png"))), Photo)


@pytest.mark.parametrize(
    ("name", "shadow", "product"),
    [("runner.webp", (512, 875), (512, 560)), ("beerbottle.png", (760, 860), (512, 500))],
)
def test_real_baked_shadows_go(shared, name, shadow, product):
    with Image.open(shared / "data/shop" / name) as image:
        assert image.convert("RGBA").getpixel(shadow)[3] > 10
    matte = read_product(shared / "data/shop" / name).hero.matte
    assert (matte[shadow[::-1]], matte[product[::-1]] > 250) == (0, True)
