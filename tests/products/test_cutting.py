"""Cutting out, with the real models."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from carecom_core.api import Box, Picture, UserError, read_picture, read_product
from carecom_core.products.cutting.cutter import Cutter
from carecom_core.products.cutting.matting import own_colours, solve_alpha
from carecom_core.products.cutting.photo import Photo
from carecom_core.products.cutting.prompts import Prompt, grid_for, overlap
from carecom_core.products.cutting.sam import BlockwiseAttention
from carecom_core.products.mask_files import read_mask
from support.inputs import RED, disc, flat_plate, noise_plate, packshot, product_of, save
from support.strategies import boxes_in_pictures


@pytest.fixture(scope="module")
def cutter():
    return Cutter()


# Points are shares of the picture's width and height.
REAL = {
    "a hard shadow": ("instamatic.jpg", [(0.5, 0.5)], [(0.2, 0.75)]),
    "a floor reflection, white on white": (
        "hightop.jpg",
        [(0.3, 0.3), (0.8, 0.72)],
        [(0.5, 0.9), (0.8, 0.2)],
    ),
    "gaps between legs": ("stool.jpg", [(0.5, 0.365)], [(0.44, 0.5), (0.57, 0.45)]),
    "a plant in a white pot": ("aloe.jpg", [(0.5, 0.4), (0.5, 0.8)], [(0.1, 0.8)]),
    "black and glossy": ("speaker.jpg", [(0.33, 0.5), (0.7, 0.7)], [(0.5, 0.86)]),
    "a loose part": ("lipstick.jpg", [(0.38, 0.6), (0.62, 0.6)], [(0.5, 0.3)]),
    "a table top": ("compactcamera.jpg", [(0.5, 0.4)], [(0.85, 0.8), (0.1, 0.2)]),
    "a poster": ("novelcover.jpg", [(0, 0), (0.99, 0.99), (0.2, 0.6)], []),
}


@pytest.mark.parametrize("case", REAL)
def test_real_photos(shared, cutter, case):
    name, inside, outside = REAL[case]
    matte = read_product(shared / "data/shop" / name, cutter=cutter).hero.matte
    found = [matte[int(y * len(matte)), int(x * matte.shape[1])] for x, y in inside + outside]
    assert found == [255] * len(inside) + [0] * len(outside)


def test_clear_lenses_are_seen_through_and_flagged(shared, cutter):
    view = read_product(shared / "data/shop/sportglasses.jpg", cutter=cutter).hero
    assert 40 < view.matte[300, 200] < 170
    assert view.bounds.y2 < 410  # Its reflection starts there.
    assert "glass" in view.flags[0].message


def test_other_views_tell_the_product_from_what_is_beside_it(shared, cutter, tmp_path):
    folder = shared / "data/murecom/Bottle/fg2"
    for photo in folder.glob("*.jpg"):
        (tmp_path / photo.name).symlink_to(photo)
    matte = read_product(tmp_path, "2", hero_only=True, cutter=cutter).hero.matte
    assert overlap(matte > 127, read_mask(folder / "2.png") > 0.5) > 0.9


def test_a_large_deep_photo_gets_a_fine_edge_in_its_own_colour(cutter):
    large = Image.new("RGB", (4800, 3600), (40, 170, 220))
    ImageDraw.Draw(large).ellipse((1500, 900, 3300, 2700), outline=RED, width=450)
    pixels = np.array(large.reduce(2)).astype(np.uint16) * 257
    (view,) = cutter.views([Photo(Picture(pixels), "ring")])
    truth = (pixels[..., 0] / 257 - 40) / (RED[0] - 40)
    assert np.abs(view.matte / 255 - truth).sum() < 0.005 * truth.sum()
    edge = (view.matte > 60) & (view.matte < 200)
    assert edge.sum() > 500 and np.abs(view.colours[edge] / 257 - RED).mean() < 20


@pytest.mark.parametrize(
    "hint", [Prompt(Box(50, 570, 350, 930)), Prompt(keep=((200, 800),))], ids=["box", "point"]
)
def test_a_hint_picks_another_thing_and_settles_the_doubts(shared, cutter, hint):
    picture = read_picture(shared / "data/shop/bourbon.jpg")
    (view,) = cutter.views([Photo.hinted(picture, "bourbon", hint)])
    assert (view.matte[760, 200], view.matte[560, 470]) == (255, 0)  # The tumbler, and the bottle.
    assert not view.flags


def test_a_repeat_loads_no_model_and_gives_the_same_view(tmp_path, cutter):
    path = save(packshot((120, 170, 210))[0], tmp_path / "mug.png")
    first = read_product(path, cutter=cutter).hero
    path = path.rename(tmp_path / "renamed.png")
    again = read_product(path, cutter=Cutter(lambda: pytest.fail("it loaded the models"))).hero
    assert np.array_equal(first.picture().channels(), again.picture().channels())


def test_a_plain_picture_has_no_product(cutter):
    with pytest.raises(UserError, match="grey: no product stands out"):
        cutter.views([Photo(flat_plate(200, 200), "grey")])


def test_a_photo_that_breaks_the_models_fails_alone():
    def load():
        raise MemoryError

    sound = product_of(disc()).hero
    failed, kept = Cutter(load).attempt([Photo(noise_plate(40, 40, seed=7), "huge"), sound])
    assert "huge: could not be cut out (MemoryError())" in str(failed) and kept is sound


def test_blockwise_attention_equals_the_stock_layer():
    from transformers import SamVisionConfig
    from transformers.models.sam.modeling_sam import SamVisionAttention

    torch.manual_seed(0)
    stock = SamVisionAttention(SamVisionConfig(hidden_size=24, num_attention_heads=2), 20)
    hidden = torch.randn(2, 20, 20, 24)
    with torch.no_grad():
        for parameter in stock.parameters():
            parameter.normal_(0, 0.3)
        assert torch.allclose(BlockwiseAttention(stock)(hidden)[0], stock(hidden)[0], atol=1e-4)


def test_matting_finds_an_edge_that_crosses_tiles():
    rows, columns = np.indices((300, 300))
    distance = (rows + 0.6 * columns - 240).astype(np.float32)
    truth = np.clip(0.5 + distance / 2, 0, 1)
    pixels = np.array(RED) / 255 * truth[..., None] + 0.9 * (1 - truth[..., None])
    alpha = solve_alpha(pixels, (distance > 2).astype(np.float32), np.abs(distance) < 5)
    assert np.abs(alpha - truth)[8:-8, 8:-8].max() < 0.1
    mixed = (truth > 0.4) & (truth < 0.9)
    assert np.abs(own_colours(pixels.astype(np.float32), truth)[mixed] * 255 - RED).mean() < 5


@given(boxes_in_pictures(), st.data())
def test_a_hint_stays_on_sams_grid(case, data):
    box, size = case
    point = tuple(data.draw(st.integers(0, side - 1)) for side in size)
    grid = grid_for(size)
    moved = Prompt(box, (point,)).inside(size).within(Box(0, 0, *size), grid)
    assert moved.inside(grid) == moved and len(moved.keep) == 1
