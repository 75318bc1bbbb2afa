"""When a plate is read, what is read from it, and which view is chosen."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from carecom_core import api
from carecom_core.jobs.store import Store
from carecom_core.renderers.contract import Order
from carecom_core.scene.facing import facing, tallness_of, view_flags
from carecom_core.scene.placement import Placement
from ftopnet_core.models import DINOV2, SHIPPED
from ftopnet_core.storage import load_light_reader, load_viewpoint
from support.inputs import ROOT, catalogue, disc, flat_plate, product_of, save
from support.jobs import ticked, write_table

TABLE = ROOT / "samples/backgrounds/table.jpg"
BOX = api.Box(100, 80, 200, 200)
ALWAYS = api.Exact(api.Look(read_plate="always"))
VIEWS = product_of(disc((120, 100)), disc((100, 100)).resize((100, 50)), disc((90, 90))).views
ANGLES = dict(zip(VIEWS, (10, 40, 85), strict=True))


@pytest.fixture(scope="module")
def models():
    return api.load_placement()


@pytest.fixture(scope="module")
def studio(shared):
    pytest.importorskip("mitsuba")
    return shared / "data/studio"


def without_a_download():
    def missing():
        raise DINOV2.missing(None)

    return Placement(
        missing, missing, SimpleNamespace(needs_download=True, kept=lambda _, read: read())
    )


def test_a_cut_out_in_a_box_needs_no_model_and_says_what_light_it_got():
    arguments = product_of(disc()), api.read_picture(TABLE), BOX
    plain = api.compose(*arguments, models=without_a_download())
    assert "soft and from above; --read-plate always" in plain.notes[0]
    insisted = api.compose(*arguments, ALWAYS, models=without_a_download())
    assert "soft and from above; DINOv2" in insisted.notes[0]
    assert np.array_equal(plain.picture.pixels, insisted.picture.pixels)
    assert not api.compose(*arguments, api.Exact(api.Look(shadow_direction=40))).notes


def test_a_plain_backdrop_is_not_taken_for_a_wall_or_a_flat_lay(models):
    arguments = product_of(disc()), flat_plate(300, 300), BOX
    made, unread = (api.compose(*arguments, models=x) for x in (models, without_a_download()))
    assert "too plain" in made.notes[0]
    assert np.array_equal(made.picture.pixels, unread.picture.pixels)


def test_one_look_at_a_plate_serves_placement_and_light(models):
    looks, plate = [], api.Picture(api.read_picture(TABLE).pixels[:400])
    dino = models.placer().backbone.dino
    with dino.register_forward_hook(lambda *_: looks.append(1)):
        product = api.Product(VIEWS[:1], facts=api.Facts(20, "standing"))
        made = api.compose(product, plate, models)
        api.compose(product, plate, BOX, ALWAYS, models=models)
    assert len(looks) == 1 and not made.notes


def test_a_plate_that_was_read_before_loads_no_model(models):
    product, plate = product_of(disc()), api.read_picture(TABLE)
    first = api.compose(product, plate, BOX, ALWAYS, models=models)
    again = without_a_download()
    again.shelf = models.shelf
    second = api.compose(product_of(disc()), api.read_picture(TABLE), BOX, models=again)
    assert np.array_equal(first.picture.pixels, second.picture.pixels) and not second.notes


def test_a_mirrored_plate_has_mirrored_light(shared, models):
    plate = api.read_picture(shared / "data/plates/pineapple.jpg")
    mirrored = api.Picture(plate.pixels[:, ::-1].copy())
    left, right = (models.read(api.Scene(each)).setting.light for each in (plate, mirrored))
    assert -135 < left.direction < -45 and 45 < right.direction < 135
    assert left.softness < 0.3


def seen_from(pitch):
    return api.Scene(flat_plate(300, 200), stage=api.Stage(pitch=pitch))


@pytest.mark.parametrize(("pitch", "index"), [(0, 0), (38, 1), (90, 2)])
def test_the_view_nearest_the_cameras_angle_is_chosen(pitch, index):
    product = facing(api.Product(VIEWS), seen_from(pitch), ANGLES.get)
    assert product.hero_index == index
    assert not view_flags(Order(product, seen_from(pitch), BOX, stance="standing"), ANGLES.get)


def test_the_front_stays_among_views_from_about_one_height():
    angles = dict(zip(VIEWS, (18, 27, 23), strict=True))
    assert facing(api.Product(VIEWS), seen_from(30), angles.get).hero_index == 0


def test_a_side_view_lengthens_the_shadow_of_a_tall_thing_seen_from_above():
    side, top = product_of(disc((100, 100)).resize((40, 120)), disc((90, 90))).views
    product, angles = api.Product((side, top), 1), {side: 10, top: 85}
    tallness = tallness_of(product, angles.get)
    assert tallness == pytest.approx(3, rel=0.1)
    assert tallness_of(api.Product((side, top)), angles.get) is None

    sun = api.Exact(api.Look(shadow_direction=90, light_height=45, shadow_softness=0))
    order = Order(product, seen_from(90), api.Box(60, 80, 100, 120))
    short, long = (sun.render(replace(order, tallness=each)).shadow for each in (None, tallness))
    assert short.box.x2 < 150 and 190 < long.box.x2 < 250
    assert long.box.placed(long.alpha, (300, 200))[95:105, 120:170].min() > 0.25


def test_a_chosen_view_keeps_the_products_width():
    product = facing(api.Product(VIEWS, facts=api.Facts(20)), seen_from(38), ANGLES.get)
    assert product.facts.height_cm * product.hero.aspect == pytest.approx(20 * VIEWS[0].aspect)


@pytest.mark.parametrize(("stance", "flags"), [("standing", ["view"]), ("lying", [])])
def test_a_named_view_stays_and_is_flagged_if_it_does_not_suit(stance, flags):
    product = facing(api.Product(VIEWS, hero_is_named=True), seen_from(90), ANGLES.get)
    found = view_flags(Order(product, seen_from(90), BOX, stance=stance), ANGLES.get)
    assert product.hero_index == 0 and [flag.kind for flag in found] == flags


def test_the_top_view_of_a_scan_is_told_from_its_front(studio, models):
    import random

    from carecom_core.lab.rooms import packshots, props
    from carecom_core.lab.rooms.materials import Assets
    from carecom_core.lab.rooms.rendering import start_mitsuba
    from carecom_core.lab.rooms.stagehand import Stagehand

    start_mitsuba()
    props.scan(hand := Stagehand(Assets(studio, "test"), random.Random(0)))
    scene = packshots.loaded(hand)
    shots = [packshots.framing(scene, pitch, 20, 20) for pitch in (5, 85)]
    front, top = product_of(*(packshots.packshot(scene, x, (128, 128), 8) for x in shots)).views
    assert models.angle_of(front) + 30 < models.angle_of(top)


def test_the_command_remakes_the_weights(carecom, studio, tmp_path):
    carecom("train-light", studio=studio, out=tmp_path, sets=1, things=1, effort=0.002)
    assert {path.stem for path in tmp_path.glob("*.safetensors")} == {"light", "viewpoint"}
    assert not load_light_reader(tmp_path).patch.bias.equal(load_light_reader(SHIPPED).patch.bias)
    load_viewpoint(tmp_path)


def test_a_row_gives_one_picture_its_light_and_the_job_remembers(carecom, tmp_path):
    save(disc(), tmp_path / "p.png")
    save(flat_plate(300, 300), tmp_path / "b.png")
    (tmp_path / "b.stage.json").write_text(json.dumps({"light": {"shadow_direction": 90}}))
    row = {"product": "p.png", "background": "b.png", "box": str(BOX)}

    def falls_right(outcome, **cells):
        table = write_table(tmp_path / "t.csv", row | cells)
        assert outcome in carecom("batch", table=table, out=tmp_path / "out").out
        pixels = np.array(Image.open(tmp_path / "out/p/b.png"), float)
        return pixels[:, 200:].mean() < pixels[:, :100].mean()

    assert falls_right("1 made")
    assert not falls_right("1 made", shadow_direction="-90", light_height="30,5")
    assert not falls_right("1 already done")
    assert falls_right("1 made", shadow_direction="auto")
    table = write_table(tmp_path / "t.csv", row | {"light_colour": "warm"})
    assert (
        "line 2: light_colour" in carecom("batch", table=table, out=tmp_path / "out", status=1).err
    )


def test_a_box_from_review_keeps_the_light_that_was_read(carecom, tmp_path):
    catalogue(tmp_path, 1, 1)
    (plate,) = (tmp_path / "backgrounds").iterdir()
    save(Image.open(TABLE), plate)
    out = tmp_path / "out"
    carecom("batch", products=tmp_path / "products", backgrounds=tmp_path / "backgrounds", out=out)
    (picture,) = (record.picture for record in Store(out).records())
    table = ticked(out, tmp_path / "rejects.csv", picture, remake=1, box="10,10,60,60")
    outcome = carecom("batch", table=table, out=out)
    assert "1 made" in outcome.out and "was not read" not in outcome.err
