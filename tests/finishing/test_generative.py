"""Stitching and finishing, with functions in place of a model."""

import numpy as np
import pytest
from hypothesis import given, settings
from PIL import Image, ImageFilter

from carecom_core.api import Box, Look, Picture, UserError, compose
from carecom_core.imaging.palette import colour_difference
from carecom_core.imaging.pixels import to_linear
from support.inputs import RED, disc, flat_plate, labelled_box, noise_plate, product_of
from support.renderers import Drawing
from support.strategies import boxes_in_pictures

RAW = Look(background_back=False)
LABEL = product_of(labelled_box())
BOX = Box(180, 120, 420, 480)


def renderer(draw, look=Look(), resolution=512):
    def draw_all(canvases):
        return [draw(canvas.pixels, canvas.window.mask()) for canvas in canvases]

    return Drawing(draw_all, resolution, 2, look=look)


def pasting(image, blur=0, cast=(1, 1, 1)):
    """Draws `image` to fill the box, and repaints the rest of the box a little."""

    def draw(window, mask):
        box = Box.around(mask > 0)
        canvas = Image.fromarray(
            ((window + 0.03 * mask[..., None]).clip(0, 1) * 255).round().astype(np.uint8)
        )
        tinted = Image.fromarray(
            (np.array(image.crop(image.getbbox())) * [*cast, 1]).astype(np.uint8)
        ).resize(box.size)
        canvas.paste(
            tinted.convert("RGB").filter(ImageFilter.GaussianBlur(blur)), box.corners[:2], tinted
        )
        return np.array(canvas, np.float32) / 255

    return draw


def kinds(made):
    return {flag.kind for flag in made.flags}


@settings(max_examples=40)
@given(boxes_in_pictures(300))
def test_whatever_is_drawn_stays_near_the_box(case):
    box, size = case
    plate = noise_plate(*size)
    made = compose(LABEL, plate, box, renderer(lambda window, _: 1 - window, resolution=64))
    assert np.array_equal(made.picture.pixels[~made.edit_mask], plate.pixels[~made.edit_mask])
    assert not (
        made.edit_mask & (made.layers.box.grown(made.layers.box.height // 2, size).mask(size) == 0)
    ).any()


@pytest.mark.parametrize(
    "box", [Box(1700, 800, 2000, 1300), Box(0, 0, 300, 500), Box(3541, 1661, 3841, 2161)]
)
def test_a_4k_background_keeps_every_bit_outside_the_edit(box):
    plate = noise_plate(3841, 2161)
    made = compose(LABEL, plate, box, renderer(pasting(labelled_box())))
    assert made.edit_mask[box.slices].mean() > 0.7
    assert np.array_equal(made.picture.pixels[~made.edit_mask], plate.pixels[~made.edit_mask])


def test_a_vaes_colour_shift_leaves_no_seam():
    wall = Picture(np.full((600, 600, 3), 0.5, np.float32))
    made = compose(LABEL, wall, BOX, renderer(lambda window, _: window - 0.02, RAW))
    assert np.abs(made.picture.pixels - 0.5).max() < 1 / 255


def test_a_plate_returned_unchanged_is_flagged():
    assert "missing" in kinds(
        compose(LABEL, noise_plate(600, 600), BOX, renderer(lambda window, _: window))
    )


def test_where_no_product_is_found_what_was_drawn_stays():
    made = compose(
        LABEL,
        flat_plate(600, 600),
        BOX,
        renderer(lambda window, mask: window * (1 - 0.06 * mask[..., None])),
    )
    assert "missing" in kinds(made)
    assert made.picture.pixels[300, 300, 0] == 120


def test_numbers_that_are_not_are_an_error():
    with pytest.raises(UserError, match="not numbers"):
        compose(LABEL, flat_plate(600, 600), BOX, renderer(lambda window, _: window * np.nan))


def test_the_repainted_surround_goes_back():
    made = compose(
        product_of(disc()), flat_plate(600, 600), Box(200, 200, 400, 400), renderer(pasting(disc()))
    )
    assert (made.picture.pixels[202:215, 202:215] == 128).all()
    assert np.abs(made.picture.pixels[300, 300].astype(int) - RED).max() <= 2


def test_blurred_lettering_is_restored():
    truth, plate = np.array(labelled_box(), int)[130:300, 40:240, :3], flat_plate(600, 600, 170)
    raw, finished = (
        compose(LABEL, plate, BOX, renderer(pasting(labelled_box(), 2.5), look))
        for look in (RAW, Look())
    )
    errors = [
        np.abs(made.picture.pixels[230:400, 200:400] - truth).mean() for made in (raw, finished)
    ]
    assert errors[1] < 0.4 * errors[0]
    assert not finished.flags


def test_lettering_that_cannot_be_matched_is_flagged_and_not_ghosted():
    blank = labelled_box(text_size=1).transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    made = compose(LABEL, flat_plate(600, 600, 170), BOX, renderer(pasting(blank)))
    assert "lettering" in kinds(made)
    assert made.picture.pixels[240:340, 210:390].min() > 150


@pytest.mark.parametrize(("strength", "locked"), [(1, True), (0, False)])
def test_the_colour_lock(strength, locked):
    look = Look(detail_back=0, colour_lock=strength)
    made = compose(
        LABEL,
        flat_plate(600, 600, 170),
        BOX,
        renderer(pasting(labelled_box(), cast=(1, 0.9, 0.75)), look),
    )
    colours = to_linear(made.picture.pixels[[450, 272], [300, 300]] / 255)
    differences = colour_difference(
        colours, to_linear(np.array([[20, 90, 160], [240, 235, 220]]) / 255)
    )
    assert (differences.max() < 3) == locked
    assert ("colour" in kinds(made)) != locked


def test_a_window_enlarged_past_twice_recommends_exact():
    made = compose(
        LABEL, flat_plate(600, 600), BOX, renderer(pasting(labelled_box()), resolution=128)
    )
    assert made.layers.enlargement == pytest.approx(600 / 128)
    assert "exact" in made.flags[0].message
