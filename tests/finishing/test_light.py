"""Shadows and shading follow the light and the geometry. Nothing here loads a model."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from carecom_core.api import Box, Exact, Facts, Look, Picture, Product, Scene, Stage, compose
from carecom_core.imaging.palette import colour_difference
from carecom_core.imaging.pixels import to_linear
from carecom_core.renderers.exact.feet import Feet
from carecom_core.scene.camera import Camera
from carecom_core.scene.setting import Setting
from ftopnet_core.light import Light
from ftopnet_core.reading.surfaces import Surface
from support.inputs import disc, flat_plate, labelled_box, noise_plate, product_of, shaded
from support.strategies import boxes_in_pictures

SIZE, LEVEL = (600, 400), 200
PLATE = flat_plate(*SIZE, LEVEL)
BOX = Box(280, 180, 320, 300)
SUN = {"shadow_direction": 90, "shadow_softness": 0, "light_height": 45, "shadow_strength": 0.8}
POST = product_of(np.full((240, 80, 4), 255, np.uint8) - np.uint8([100, 100, 100, 0]))
BALL, LABEL = product_of(disc(colour=(150, 150, 150))), product_of(labelled_box())


def area(x1, y1, x2, y2):
    return [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]


def stool():
    """Its far legs end higher in the picture."""
    mask = Image.new("L", (200, 240))
    ImageDraw.Draw(mask).rectangle((0, 0, 199, 90), 255)
    for x, foot in LEGS:
        ImageDraw.Draw(mask).rectangle((x - 6, 80, x + 6, foot - 1), 255)
    return mask


LEGS = (8, 215), (70, 240), (130, 196), (191, 222)


def drawn(product=POST, box=BOX, plate=PLATE, look=Look(), stance=None, **stage):
    product = Product(product.views, facts=Facts(stance=stance))
    unread = replace(look, read_plate="never")
    return compose(product, Scene(plate, stage=Stage(**stage)), box, Exact(unread))


def shadow_of(*arguments, **options):
    """Its opacity over the plate, where the product does not hide it."""
    layers = drawn(*arguments, **options).layers
    shadow, product = (each.box.placed(each.alpha, SIZE) for each in layers.stack)
    return shadow * (1 - product)


@given(st.floats(-10, 90), st.floats(0, 600), st.floats(0, 400))
def test_the_camera_sees_a_point_where_its_ray_started(pitch, x, y):
    camera = Camera(SIZE, pitch)
    assert camera.project(2.5 * camera.rays(x, y)) == pytest.approx((x, y), abs=0.01)
    if camera.angle_at(y) > 1:
        assert camera.on_plane(x, y)[1] == pytest.approx(-1)


@settings(max_examples=20)
@given(st.floats(27, 65), st.sampled_from([-1, 1]))
def test_a_shadow_is_as_long_as_the_sun_makes_it(height, side):
    light = SUN | {"light_height": height, "shadow_direction": 90 * side}
    columns = np.flatnonzero(shadow_of(light=light, pitch=5).max(axis=0) > 0.3)
    tip = columns[-1] - BOX.x2 if side > 0 else BOX.x1 - columns[0]
    assert tip == pytest.approx(BOX.height / math.tan(math.radians(height)), rel=0.12, abs=8)


@settings(max_examples=20)
@given(st.floats(-180, 180))
def test_on_a_flat_lay_the_shadow_falls_the_given_way(direction):
    light = SUN | {"shadow_direction": direction, "light_height": 30}
    rows, columns = np.nonzero(
        shadow_of(BALL, Box(260, 160, 340, 240), light=light, pitch=90) > 0.3
    )
    found = math.degrees(math.atan2(columns.mean() - 300, 200 - rows.mean()))
    assert abs((found - direction + 180) % 360 - 180) < 10


@settings(max_examples=40)
@given(
    boxes_in_pictures(200),
    st.sampled_from([None, "standing", "lying", "hanging"]),
    st.tuples(st.floats(-180, 180), st.floats(0, 1), st.floats(5, 90), st.floats(0, 1)),
    st.floats(-30, 90),
    st.floats(-70, 70),
)
def test_any_stage_gives_sound_layers_that_keep_out(case, stance, light, pitch, turn):
    box, size = case
    stage = {"light": dict(zip(SUN, light, strict=True)), "pitch": pitch, "wall_turn": turn}
    stage["surfaces"] = [
        {"kind": "wall", "polygon": area(0, 0, 1, 0.4)},
        {"kind": "table", "polygon": area(0, 0.4, 0.9, 0.9)},
    ]
    stage |= {"keep_out": [area(0.7, 0, 1, 1)], "gloss": 0.5}
    made = drawn((POST, BALL)[box.x1 % 2], box, noise_plate(*size), stance=stance, **stage)
    for layer in made.layers.stack:
        assert layer.alpha.min() >= 0 and layer.alpha.max() <= 1.001
        assert layer.colour.min() >= 0 and layer.colour.max() <= 1.001
    outside = made.edit_mask & (made.layers.box.mask(size) == 0)
    assert not outside[:, math.ceil(0.7 * size[0]) :].any()


def test_a_soft_shadow_is_sharp_at_the_base_and_softens_with_distance():
    shadow = shadow_of(light=SUN | {"shadow_softness": 0.3, "light_height": 30}, pitch=35)
    near, far = (np.abs(np.diff(shadow[:, x])).max() / shadow[:, x].max() for x in (330, 450))
    assert near > 2 * far


def test_every_leg_touches_the_ground():
    assert len(Feet.of(np.array(stool()) > 0).legs) == len(LEGS)
    shadow = shadow_of(product_of(shaded(stool())), Box(200, 100, 400, 340))
    for x, foot in LEGS:
        assert shadow[100 + foot, 200 + x] > shadow[100 + foot, 200 + x + 25] + 0.15


def test_a_shadow_stops_at_the_tables_edge():
    table = [{"kind": "table", "polygon": area(0.2, 0.6, 0.6, 0.9)}]
    assert shadow_of(light=SUN)[:, 364:].max() > 0.4
    on_the_table = shadow_of(light=SUN, surfaces=table)
    assert on_the_table[:, 350].max() > 0.4 and not on_the_table[:, 364:].any()


def test_a_shadow_climbs_the_wall_behind():
    floor = {"kind": "floor", "polygon": area(0, 0.7, 1, 1)}
    stage = {"light": SUN | {"shadow_direction": 45, "light_height": 20}, "pitch": 12}
    assert shadow_of(surfaces=[floor], **stage)[:275].max() == 0
    wall = {"kind": "wall", "polygon": area(0, 0, 1, 0.7)}
    on_the_wall = shadow_of(surfaces=[wall, floor], **stage) > 0.25
    low, high = (np.flatnonzero(on_the_wall[row]).mean() for row in (270, 225))
    assert low > BOX.x2 and high == pytest.approx(low, abs=6)


def test_a_shadow_takes_the_plates_own_colour_and_does_not_darken_one_twice():
    pixels, blue_shade = PLATE.pixels.copy(), [100, 112, 130]
    pixels[:, 380:] = blue_shade
    light = {"shadow_direction": 90, "shadow_softness": 0, "light_height": 30}
    floor = [{"kind": "floor", "polygon": area(0, 0, 1, 1)}]
    made = drawn(plate=Picture(pixels), light=light, pitch=25, surfaces=floor).picture.pixels
    row = made[:, 365, 0].argmin()
    assert made[row, 365].tolist() == pytest.approx(blue_shade, abs=12)
    assert made[row, 420].tolist() == pytest.approx(blue_shade, abs=4)


def test_a_coloured_shadow_can_be_split_into_black_and_a_tint():
    made = drawn(light=SUN | {"ambient_colour": "#80a0ff"})
    split = made.layers.with_black_shadow()
    assert made.layers.shadow.colour.max() > 0.1 and not split.shadow.colour.any()
    assert np.abs(split.onto(PLATE).pixels.astype(int) - made.picture.pixels).max() <= 2


def test_a_brown_thing_on_the_table_does_not_colour_the_shadow():
    pixels = PLATE.pixels.copy()
    pixels[260:330, 170:240] = 130, 80, 55
    light = {"shadow_direction": 90, "shadow_softness": 0, "light_height": 30}
    floor = [{"kind": "floor", "polygon": area(0, 0, 1, 1)}]
    made = drawn(plate=Picture(pixels), light=light, pitch=25, surfaces=floor).picture.pixels
    assert np.ptp(made[made[:, 365, 0].argmin(), 365]) < 5


def test_a_poster_gets_a_drop_shadow_and_none_on_a_floor():
    wall = [{"kind": "wall", "polygon": area(0, 0, 1, 1)}]
    for said in ({"surfaces": wall}, {"stance": "hanging"}):
        shadow = shadow_of(light=SUN, **said)
        assert shadow[200:290, BOX.x2 + 1].min() > 0.2
        assert shadow[:, BOX.x2 + 25 :].max() < 0.02


@pytest.mark.parametrize("turn", [40, -40])
def test_a_poster_is_laid_into_a_turned_wall(turn):
    alpha = drawn(box=Box(250, 50, 350, 350), stance="hanging", wall_turn=turn).layers.product.alpha
    assert alpha.shape[1] < 85
    assert np.sign(turn) * (alpha[:, 3].sum() - alpha[:, -4].sum()) > 10


def test_a_lying_card_is_laid_into_the_table():
    layer = drawn(box=Box(250, 80, 350, 380), stance="lying", pitch=20).layers.product
    assert layer.box.y2 == 380 and layer.box.height < 150
    assert layer.alpha[3].sum() < 0.9 * layer.alpha[-12].sum()


@pytest.mark.parametrize("side", [-1, 1])
def test_the_side_towards_the_key_is_brighter(side):
    light = SUN | {"shadow_direction": 90 * side}
    pixels = drawn(BALL, Box(250, 200, 350, 300), light=light).picture.pixels.astype(int)
    assert pixels[245, 300 - 35 * side, 1] > pixels[245, 300 + 35 * side, 1] + 25


def test_neon_colours_a_product_only_once_the_lock_is_loosened():
    light, blue = {"light_colour": "#ff40c0", "ambient_colour": "#ff40c0"}, np.array([20, 90, 160])
    shifts = []
    for lock in (1, 0):
        made = drawn(LABEL, Box(200, 60, 400, 360), look=Look(colour_lock=lock), light=light)
        colours = made.picture.pixels[330, 300], blue
        shifts.append(colour_difference(*(to_linear(each[None] / 255) for each in colours))[0])
    assert shifts[0] < 3 and shifts[1] > 6


def test_glass_shows_the_plate_and_casts_a_lighter_shadow():
    glass = np.full((240, 80, 4), 255, np.uint8)
    glass[3:-3, 3:-3, 3] = 40
    green = Picture(PLATE.pixels * np.uint8([0, 1, 0]))
    red, shown, _ = drawn(product_of(glass), plate=green).picture.pixels[220, 300].astype(int)
    assert shown > red + 100
    masses = [
        shadow_of(each, light=SUN, pitch=25)[:, 340:].sum() for each in (product_of(glass), POST)
    ]
    assert 0.1 * masses[1] < masses[0] < 0.8 * masses[1]


def test_what_was_read_is_used_and_what_is_said_overrules_it():
    surfaces = np.zeros((len(Surface), 341, 512), np.float32)
    surfaces[Surface.TABLE] = 1
    setting = Setting(Light(90, 45, 0.04, 0.8), 10, surfaces, np.ones((96, 96)), gloss=1)

    def outcome(look=Look(), **stage):
        layers = compose(POST, Scene(PLATE, None, Stage(**stage), setting), BOX, Exact(look)).layers
        shadow = layers.shadow.box.placed(layers.shadow.alpha, SIZE)
        return shadow[:, 340:].sum() > shadow[:, :260].sum(), layers.product.box.y2 > BOX.y2

    left = {"light": {"shadow_direction": -90}, "gloss": 0}
    assert outcome() == (True, True)
    assert outcome(**left) == (False, False)
    assert outcome(Look(shadow_direction=90, reflection=0.5), **left) == (True, True)
    assert outcome(Look(reflection=0)) == (True, False)
