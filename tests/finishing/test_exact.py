import io

import numpy as np
import pytest
from hypothesis import given, settings
from PIL import Image
from psd_tools import PSDImage

from carecom_core.api import Box, Exact, Look, Picture, Product, View, compose
from carecom_core.imaging.export import layer_files
from carecom_core.imaging.palette import colour_difference
from carecom_core.imaging.pixels import to_linear
from support.inputs import RED, disc, flat_plate, labelled_box, noise_plate, product_of
from support.strategies import boxes_in_pictures

BARE = Look(match=0, contact_shadow=0, cast_shadow=0)
UNREAD = Exact(Look(read_plate="never"))
BOX = Box(100, 80, 200, 200)
PRODUCTS = product_of(disc()), product_of(labelled_box())


@settings(max_examples=60)
@given(boxes_in_pictures(400))
def test_outside_the_edit_mask_every_bit_is_kept(case):
    box, size = case
    plate = noise_plate(*size)
    made = compose(PRODUCTS[box.x1 % 2], plate, box, UNREAD)
    assert np.array_equal(made.picture.pixels[~made.edit_mask], plate.pixels[~made.edit_mask])
    assert all(np.isfinite(layer.alpha).all() for layer in made.layers.stack)
    assert np.isfinite(made.layers.product.colour).all()


def test_a_tube_is_fitted_and_the_stripes_beside_it_are_kept():
    stripes = Picture(np.tile(np.array([40, 220], np.uint8).repeat(4)[None, :, None], (300, 50, 3)))
    tube = Product((View.of(np.full((200, 50, 3), RED, np.uint8), np.ones((200, 50))),))
    made = compose(tube, stripes, Box(100, 50, 300, 250), UNREAD)
    assert made.layers.box == Box(175, 50, 225, 250)
    assert np.array_equal(made.picture.pixels[50:150, 100:175], stripes.pixels[50:150, 100:175])


def test_small_lettering_is_the_products_own():
    label = labelled_box()
    made = compose(product_of(label), flat_plate(300, 300, 230), Box(100, 80, 180, 200))
    expected = np.array(
        label.crop((20, 20, 260, 380)).convert("L").resize((80, 120), Image.Resampling.LANCZOS)
    )
    text = np.s_[38:90, 8:72]
    found = made.picture.pixels[80:200, 100:180].mean(axis=2)
    assert np.corrcoef(found[text].ravel(), expected[text].ravel())[0, 1] > 0.96


def test_fine_stripes_average_in_linear_light_without_aliasing():
    stripes = np.zeros((700, 700, 3), np.uint8)
    stripes[:, ::2] = 255
    product = Product((View.of(stripes, np.ones((700, 700))),))
    inner = compose(product, flat_plate(300, 300), BOX, Exact(BARE)).picture.pixels[
        110:190, 110:190
    ]
    assert np.abs(inner.astype(int) - 188).max() <= 2


def test_a_loose_mask_brings_no_fringe_of_the_old_backdrop():
    large = disc((800, 800), hidden=(255, 255, 255))
    photo = np.array(large.convert("RGB").resize((200, 200), Image.Resampling.LANCZOS))
    mask = np.array(large.getchannel("A").resize((200, 200), Image.Resampling.BOX)) > 0
    made = compose(
        Product((View.of(photo, mask),)),
        flat_plate(300, 300, 0),
        Box(50, 50, 250, 250),
        Exact(BARE),
    )
    assert made.picture.pixels[..., 1].max() <= RED[1] + 6


@pytest.mark.parametrize(("direction", "side"), [(90, 1), (-90, -1)])
def test_the_shadow_touches_the_base_and_falls_the_given_way(direction, side):
    look = Look(shadow_direction=direction)
    darkness = 200 - compose(
        PRODUCTS[1], flat_plate(300, 300, 200), BOX, Exact(look)
    ).picture.pixels[..., 0].astype(int)
    assert darkness[200, 150] > 50
    assert darkness[170:205, 150 + side * 58].max() > 15 + darkness[170:205, 150 - side * 58].max()


def test_a_dim_warm_scene_dims_the_product_but_holds_its_colours():
    plate = Picture(
        (noise_plate(6, 6).pixels[..., :1].repeat(50, 0).repeat(50, 1) * [0.6, 0.45, 0.28]).astype(
            np.uint8
        )
    )
    label, shifts = np.array([240, 235, 220]) / 255, []
    for lock in (1, 0):
        made = compose(PRODUCTS[1], plate, BOX, Exact(Look(colour_lock=lock))).picture
        colour = made.pixels[117:120, 120:180].mean(axis=(0, 1)) / 255
        shifts.append(colour_difference(to_linear(colour[None]), to_linear(label[None]))[0])
        assert colour[1] < 0.9 * label[1]
    assert shifts[0] < 3 < shifts[1]


def test_grain_is_matched_and_follows_the_seed():
    plate = Picture(
        np.random.default_rng(0).normal(128, 3, (300, 300, 1)).repeat(3, 2).astype(np.uint8)
    )
    first, again, other = (
        compose(PRODUCTS[0], plate, BOX, seed=seed).picture.pixels for seed in (1, 1, 2)
    )
    assert 2 < np.diff(first[130:170, 130:170, 0].astype(int)).std() / 2**0.5 < 4
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_reflection_and_things_in_front():
    in_front = Box(0, 0, 150, 300).mask((300, 300))
    made = compose(
        PRODUCTS[1], flat_plate(300, 300), BOX, Exact(Look(reflection=1)), in_front=in_front
    )
    red, _, blue = made.picture.pixels[208, 170].astype(int)
    assert blue > red + 30
    assert not made.edit_mask[:, :150].any()


def test_heavy_enlargement_is_flagged():
    assert [
        flag.kind for flag in compose(PRODUCTS[0], flat_plate(400, 400), Box(0, 0, 300, 300)).flags
    ] == ["enlarged"]


def test_saved_layers_recombine_within_one_level(wide_profile):
    plate = Picture(noise_plate(300, 300).pixels, profile=wide_profile)
    made = compose(PRODUCTS[1], plate, BOX, Exact(Look(reflection=0.5)))
    files, rebuilt = (
        layer_files(made.layers, plate, "png"),
        Image.fromarray(plate.pixels).convert("RGBA"),
    )
    for part in (".shadow.png", ".product.png"):
        rebuilt.alpha_composite(Image.open(io.BytesIO(files[part])))
    assert np.abs(np.array(rebuilt, int)[..., :3] - made.picture.pixels).max() <= 1

    document = PSDImage.open(io.BytesIO(layer_files(made.layers, plate, "psd")[".psd"]))
    assert [layer.name for layer in document] == ["Background", "Shadow", "Product"]
    assert document.image_resources.get_data(1039) == wide_profile
    flattened = document.composite(force=True, apply_icc=False).convert("RGB")
    assert np.abs(np.array(flattened, int) - made.picture.pixels).max() <= 2  # psd-tools truncates.
