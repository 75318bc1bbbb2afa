"""Finishing leaves a right picture alone, and still repairs a spoilt one."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from carecom_core.api import Box, Exact, Look, Picture, compose, read_picture, read_product
from carecom_core.finishing.generative import background_back_with_matte, finish
from carecom_core.finishing.stitch import as_edit, stitch
from carecom_core.imaging.pixels import blur, mix, to_depth, to_float
from carecom_core.imaging.window import Window
from support.inputs import ROOT, flat_plate, labelled_box, noise_plate, product_of

BOTTLE = read_product(ROOT / "samples/products/bottle")
TABLE = read_picture(ROOT / "samples/backgrounds/table.jpg")
BOX = Box.of_shares((0.35, 0.35, 0.6, 0.85), TABLE.size)
LABEL = product_of(labelled_box())


def finished(drawn, plate, box, product):
    layers = finish(as_edit(plate, drawn, box), plate, product)
    result = layers.onto(plate)
    outside = ~layers.edit_mask(plate.size)
    assert np.array_equal(result.pixels[outside], plate.pixels[outside])
    return result, layers


def levels(first, second):
    return 255 * np.abs(to_float(first.pixels) - to_float(second.pixels)).max(axis=2)


def assert_unchanged(result, right, plate):
    moved = levels(result, right)
    assert moved.max() <= 12
    assert moved[levels(right, plate) > 0].mean() <= 1


def with_long_shadow(plate, box):
    """Hard and blue, and half as long again as the box is high."""
    shade = Image.new("L", plate.size)
    far = box.x1 - 1.5 * box.height
    corners = (box.x2, box.y2), (far, box.y2 + 10), (far, box.y2 - 25), (box.x2, box.y2 - 15)
    ImageDraw.Draw(shade).polygon(corners, 255)
    pixels = to_float(plate.pixels)
    shaded = mix(pixels, pixels * [0.5, 0.58, 0.72], to_float(np.array(shade)))
    return Picture(to_depth(shaded, np.uint8))


@pytest.mark.parametrize("look", [Look(), Look(reflection=1), Look(shadow_direction=-90)])
def test_an_exact_picture_comes_through(look):
    made = compose(BOTTLE, TABLE, BOX, Exact(look))
    result, layers = finished(made.picture, TABLE, made.layers.box, BOTTLE)
    assert_unchanged(result, made.picture, TABLE)
    assert not layers.flags


def test_a_window_that_the_model_left_alone_loses_nothing_to_resampling():
    plate = noise_plate(700, 700)
    window = Window.around(Box(250, 200, 450, 500), plate.size, 256)
    assert levels(stitch(plate, window, window.cut(plate)).onto(plate), plate).max() <= 1


def test_a_shadow_goes_as_far_as_the_light_throws_it():
    plate, box = flat_plate(900, 500, 200), Box(650, 150, 783, 350)
    right = compose(LABEL, with_long_shadow(plate, box), box).picture
    result, layers = finished(right, plate, box, LABEL)
    assert_unchanged(result, right, plate)
    assert layers.shadow.box.placed(layers.shadow.alpha, plate.size)[345, 370] > 0.3
    assert not layers.shadow.colour.any()


def test_a_shadow_that_runs_out_of_the_window_fades_only_there():
    plate, box = flat_plate(900, 700, 200), Box(450, 250, 583, 450)
    right = compose(LABEL, with_long_shadow(plate, box), box).picture
    window = Window.around(box, plate.size, 400)
    row = stitch(plate, window, window.cut(right)).onto(plate).pixels[445, :, 0].astype(int)
    assert row[window.region.x1 + 25] == pytest.approx(100, abs=2)
    assert np.abs(np.diff(row[: box.x1 - 10])).max() < 15


def test_a_reflection_is_kept_but_is_not_in_the_products_mask():
    made = compose(BOTTLE, TABLE, BOX, Exact(Look(reflection=1)))
    box = made.layers.box
    _, matte = background_back_with_matte(as_edit(TABLE, made.picture, box), TABLE, BOTTLE)
    truth = made.layers.product.box.placed(made.layers.product.alpha, TABLE.size)
    truth[box.y2 :] = 0
    assert np.abs(matte - truth).sum() < 0.04 * truth.sum()


def test_a_pale_product_on_a_pale_plate_comes_through():
    pale = np.array(labelled_box())
    pale[..., :3] = 228 + pale[..., :3] // 16
    product, plate = product_of(pale), flat_plate(600, 600, 235)
    made = compose(product, plate, Box(200, 150, 400, 450), Exact(Look(match=0)))
    assert_unchanged(
        finished(made.picture, plate, made.layers.box, product)[0], made.picture, plate
    )


def test_a_pale_product_that_fills_its_box_is_not_taken_for_a_tint():
    mint = np.array(labelled_box())
    mint[(mint[..., :3] == (20, 90, 160)).all(axis=2), :3] = 200, 218, 206
    product, plate = product_of(mint), flat_plate(600, 600, 200)
    made = compose(product, plate, Box(200, 150, 400, 450), Exact(Look(match=0)))
    result, _ = finished(made.picture, plate, made.layers.box, product)
    assert_unchanged(result, made.picture, plate)


def test_a_new_highlight_is_not_damage():
    made = compose(BOTTLE, TABLE, BOX)
    box = made.layers.box
    streak = Box(
        box.x1 + box.width // 4, box.y1 + box.height // 2, box.x1 + box.width // 3, box.y2 - 30
    )
    shine = 0.6 * blur(streak.mask(TABLE.size), 1.5)[..., None]
    pixels = to_float(made.picture.pixels)
    right = Picture(to_depth(pixels + (1 - pixels) * shine, np.uint8))
    assert_unchanged(finished(right, TABLE, box, BOTTLE)[0], right, TABLE)


def test_jpeg_noise_goes_and_the_shadow_stays():
    made, file = compose(BOTTLE, TABLE, BOX), io.BytesIO()
    Image.fromarray(made.picture.pixels).save(file, "JPEG", quality=70)
    noisy = Picture(np.array(Image.open(file)))
    result, _ = finished(noisy, TABLE, made.layers.box, BOTTLE)
    before, after = levels(noisy, made.picture), levels(result, made.picture)
    assert (after - before).max() <= 12
    assert after.mean() < 0.5 * before.mean()


def test_a_stray_mark_beside_the_box_goes_back():
    plate, box = flat_plate(600, 600), Box(200, 150, 400, 450)
    drawn = compose(LABEL, plate, box).picture
    drawn.pixels[160:190, 440:470] = 250, 220, 130
    assert (finished(drawn, plate, box, LABEL)[0].pixels[160:190, 440:470] == 128).all()


def test_a_blurred_product_is_sharpened_and_keeps_its_shadow():
    made = compose(BOTTLE, TABLE, BOX)
    box, pixels = made.layers.box, to_float(made.picture.pixels)
    matte = made.layers.product.box.placed(made.layers.product.alpha, TABLE.size)
    spoilt = Picture(to_depth(mix(pixels, blur(pixels, 2.5), matte), np.uint8))
    result, _ = finished(spoilt, TABLE, box, BOTTLE)
    before, after = levels(spoilt, made.picture), levels(result, made.picture)
    assert after[matte == 1].mean() < 0.5 * before[matte == 1].mean()
    assert after[matte == 0].max() <= 12


@pytest.mark.parametrize("category", ["Camera", "Horse", "Bread"])
def test_a_photo_from_nearly_the_same_place_is_not_taken_for_the_drawn_view(shared, category):
    product = read_product(shared / "data/murecom" / category / "fg1").converted(None)
    made = compose(product, TABLE, Box.of_shares((0.3, 0.3, 0.7, 0.8), TABLE.size))
    others = type(product)(tuple(view for view in product.views if view is not product.hero))
    assert_unchanged(finished(made.picture, TABLE, made.layers.box, others)[0], made.picture, TABLE)
