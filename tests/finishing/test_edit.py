"""The `edit` renderer around stand-ins whose faults, and whose good work, are known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from carecom_core import api
from carecom_core.finishing.steady import Motion, steadied
from carecom_core.imaging.box import Box
from carecom_core.imaging.palette import colour_difference
from carecom_core.imaging.pixels import blur, mix, to_float, to_linear
from carecom_core.imaging.window import Window, stretch
from carecom_core.renderers.contract import Order
from carecom_core.renderers.edit.brief import GRID, SHAPES, visible_bounds
from carecom_core.renderers.edit.fusing import fuse
from support.careless_model import Careless, moved, product_matte
from support.inputs import ROOT, disc, flat_plate, labelled_box, product_of

BOX = Box(520, 330, 720, 620)
LABEL = Box(545, 430, 695, 550)
BELOW = Box(540, 640, 700, 660)


@pytest.fixture(scope="module")
def order():
    plate = api.read_picture(ROOT / "samples/backgrounds/table.jpg")
    return Order(product_of(labelled_box(), disc()), api.Scene(plate), BOX)


@pytest.fixture(scope="module")
def brief(order):
    return api.Brief.of(order)


@pytest.fixture(scope="module")
def exact(order):
    return api.Exact().render(order).onto(order.scene.plate)


def levels(first, second, box):
    return 255 * np.abs(first.crop(box) - second.crop(box))


def painting(box, change):
    """A careless model that first applies `change` to what shows `box` of the plate."""

    def paint(shown, brief):
        window = brief.window
        where = box.within(window.region, window.size).mask(window.size)
        return mix(shown, change(shown), blur(where, 3.0))

    return Careless(paint=paint)


def test_the_brief_is_ready_for_a_model(brief):
    window, mask = brief.window, brief.mask()
    width, height = window.size
    assert brief.pixels.shape == (height, width, 3)
    assert tuple(sorted(window.size, reverse=True)) in SHAPES
    cells = mask.reshape(height // GRID, GRID, width // GRID, GRID).mean(axis=(1, 3))
    assert set(cells.flat) == {0, 1}
    assert mask[visible_bounds(brief.rough).within(window.region, window.size).slices].all()


def test_the_pasted_view_comes_first_and_the_last_repeats(order):
    turned = replace(order, product=replace(order.product, hero_index=1))
    first, second, third = api.Brief.of(turned, resolution=256).views(3)
    assert first.shape == second.shape == (256, 256, 3)
    assert tuple(first[128, 128]) == (200, 30, 30) != tuple(second[128, 128])
    assert np.array_equal(second, third)


@pytest.mark.parametrize(("width", "height"), SHAPES)
def test_no_model_rescales_a_window(width, height):
    scale = (2**20 / (width * height)) ** 0.5
    assert scale >= 1  # Klein's pipeline shrinks what is larger.
    assert [round(side * scale / 8) * 8 for side in (width, height)] == [width, height]


@given(st.data(), st.integers(40, 5000), st.integers(40, 5000))
def test_a_window_holds_what_is_wanted_inside_the_picture(data, width, height):
    x1, y1 = data.draw(st.integers(0, width - 1)), data.draw(st.integers(0, height - 1))
    x2, y2 = data.draw(st.integers(x1 + 1, width)), data.draw(st.integers(y1 + 1, height))
    wanted = Box(x1, y1, x2, y2)
    window = Window.holding(wanted, wanted, (width, height), SHAPES)
    assert window.region.common(wanted) == wanted
    assert window.region.common(Box(0, 0, width, height)) == window.region
    if max(wanted.size) <= min(width, height):
        assert stretch(window.region.size, window.size) <= 1.01


@pytest.mark.parametrize(
    ("shift", "zoom"), [((16, -16), 1), ((0, 0), 1.03), ((0, 0), 0.97), ((-16, 9), 1.03)]
)
def test_drift_is_measured_to_half_a_pixel_at_every_corner(brief, shift, zoom):
    shown, size = to_float(brief.pixels), brief.window.size
    drawn = Careless(shift, zoom).draw(brief)
    motion = Motion.between(shown, drawn, brief.window.inner_box, 0.02)
    for corner in np.multiply([(0, 0), (0, 1), (1, 0), (1, 1)], size):
        true = (corner - np.divide(size, 2)) * (zoom - 1) + shift
        assert np.abs(motion.steps(size) @ (*corner, 1) - true).max() < 0.5
    assert not motion.flags(size)


@pytest.mark.parametrize(("shift", "zoom"), [((24, 0), 1), ((0, 0), 1.05), ((200, 150), 1)])
def test_more_drift_is_flagged(brief, shift, zoom):
    assert "drift" in {flag.kind for flag in fuse(brief, Careless(shift, zoom).draw(brief)).flags}


def test_a_window_with_an_empty_box_is_steadied_too(order):
    window = Window.around(BOX, order.scene.plate.size, 512)
    shown = window.cut(order.scene.plate)
    right = mix(shown, np.zeros_like(shown), window.mask())
    drawn = moved(right, (9, -6), 1.02)
    steady, flags = steadied(drawn, shown, window.inner_box)
    assert np.abs(steady - right).mean() < 0.15 * np.abs(drawn - right).mean()
    assert not flags
    assert steadied(right, shown, window.inner_box)[0] is right


def test_a_pass_through_gives_the_exact_picture(brief, exact):
    layers = fuse(brief, to_float(brief.pixels))
    assert np.array_equal(layers.onto(brief.plate).pixels, exact.pixels)


def test_a_careless_models_faults_are_undone(order, exact):
    layers = api.Edit(model=Careless()).render(order)
    plate = order.scene.plate
    picture, outside = layers.onto(plate), ~layers.edit_mask(plate.size)
    assert outside.mean() > 0.8 and np.array_equal(picture.pixels[outside], plate.pixels[outside])
    assert levels(picture, exact, LABEL).max() < 12
    assert levels(picture, exact, plate.frame).mean() < 0.1
    assert layers.generated and not layers.flags


@pytest.mark.parametrize("glow", [(0, 0, 0), (0, 0.1, 0.3)], ids=["shadow", "reflection"])
def test_what_the_model_adds_beside_the_product_is_kept(brief, exact, glow):
    def change(pixels):
        return 0.6 * pixels + np.float32(glow)

    picture = fuse(brief, painting(Box(520, 620, 720, 680), change).draw(brief)).onto(brief.plate)
    assert 255 * np.abs(picture.crop(BELOW) - change(exact.crop(BELOW))).mean() < 3


def test_a_shadow_that_the_model_removes_is_gone(order):
    sunny = api.Look(shadow_direction=90, shadow_softness=0, shadow_strength=0.7, light_height=50)
    brief, plate = api.Brief.of(order, sunny), order.scene.plate
    bare = brief.window.cut(plate)
    drawn = Careless(paint=lambda shown, _: mix(bare, shown, product_matte(brief))).draw(brief)
    beside = Box(730, 560, 900, 630)
    before = levels(brief.rough.onto(plate), plate, beside).mean()
    assert before > 10
    assert levels(fuse(brief, drawn).onto(plate), plate, beside).mean() < 0.1 * before


def test_its_light_on_the_product_is_kept_and_its_tint_is_not(brief, exact):
    def dim_and_green(shown, _):
        return mix(shown, shown * np.float32([0.65, 0.75, 0.65]), product_matte(brief))

    def colour(picture):
        return picture.crop(Box(545, 422, 695, 428)).mean(axis=(0, 1))

    drawn, own = Careless(paint=dim_and_green).draw(brief), colour(exact)
    locked, free = (
        colour(fuse(brief, drawn, api.Look(colour_lock=lock)).onto(brief.plate)) for lock in (1, 0)
    )
    assert locked[1] / own[1] == pytest.approx(0.73, abs=0.04)
    assert colour_difference(to_linear(locked), to_linear(own)) < 1
    assert colour_difference(to_linear(free), to_linear(own)) > 5


def test_a_product_that_the_model_moved_is_not_left_behind_too(order, brief, exact):
    truth = api.Exact().render(replace(order, box=BOX.moved(16, 0))).onto(brief.plate)
    drawn = Careless(paint=lambda *_: brief.window.cut(truth), scramble=0).draw(brief)
    picture = fuse(brief, drawn).onto(brief.plate)
    assert levels(picture, truth, BOX).mean() < 0.2 * levels(exact, truth, BOX).mean()


def test_a_product_that_the_model_erased_is_flagged(brief):
    assert "missing" in {flag.kind for flag in fuse(brief, brief.window.cut(brief.plate)).flags}


def test_on_a_blank_backdrop_the_product_shows_the_drift(order):
    blank = api.Brief.of(replace(order, scene=api.Scene(flat_plate(1280, 800, 200))))
    layers = fuse(blank, Careless().draw(blank))
    assert levels(layers.onto(blank.plate), blank.rough.onto(blank.plate), BOX).mean() < 2
    assert not layers.flags


def test_nothing_covers_what_is_in_front(order):
    plate, area = order.scene.plate, Box(500, 560, 760, 700)
    hidden = replace(order, scene=api.Scene(plate, area.mask(plate.size)))
    model = painting(BELOW.grown(30, plate.size), lambda pixels: pixels / 2 + 0.2)
    assert not levels(api.Edit(model=model).render(hidden).onto(plate), plate, area).any()


def test_a_drawing_that_is_no_window_is_refused(brief):
    with pytest.raises(api.UserError, match="keep the shape"):
        fuse(brief, np.zeros((100, 400, 3), np.float32))
    with pytest.raises(api.UserError, match="not numbers"):
        fuse(brief, np.full(brief.pixels.shape, np.nan))
