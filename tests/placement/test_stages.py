"""A stage overrides the reading, in the command, a job and the library."""

import contextlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from carecom_core import api
from carecom_core.scene.stage import parse_stage
from support.commands import run_python, words
from support.inputs import catalogue, disc, flat_plate, product_of, save
from support.jobs import box_of, ticked

SPOT = {"at": [0.25, 0.8], "frame_height_cm": 100}
RIGHT_HALF = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]


def staged(folder, name="plate", **stage):
    (folder / f"{name}.stage.json").write_text(json.dumps({"format_version": 1} | stage))
    return save(flat_plate(400, 300), folder / f"{name}.png")


def measured(height, stance="standing"):
    return api.Product(product_of(disc()).views, facts=api.Facts(height, stance))


def test_a_spot_with_its_scale_loads_no_model(tmp_path):
    product, plate = save(disc(), tmp_path / "product.png"), staged(tmp_path, spots=[SPOT])
    line = words("place", product=product, background=plate, height_cm=20)
    code = f"import sys, carecom_core.cli as c; c.main({line}); print('torch' in sys.modules)"
    printed, loaded = run_python("-c", code).splitlines()
    assert json.loads(printed)["boxes"] == [{"box": [70, 180, 130, 240], "score": 1, "flags": []}]
    assert loaded == "False"


def test_one_stage_places_every_product_in_proportion(carecom, tmp_path):
    catalogue(tmp_path, 2, 0)
    staged(tmp_path, spots=[SPOT, SPOT | {"at": [0.7, 0.8]}])
    (tmp_path / "products/products.csv").write_text("product,height_cm\np0,10\np1,30")
    options = {
        "products": tmp_path / "products",
        "backgrounds": tmp_path,
        "out": (out := tmp_path / "out"),
    }
    assert "stage.json" not in carecom("batch", **options).err
    assert (box_of(out, "p0/plate"), box_of(out, "p1/plate")) == (
        (85, 210, 115, 240),
        (55, 150, 145, 240),
    )

    carecom("batch", table=ticked(out, tmp_path / "rejects.csv", "p0/plate", remake=1), out=out)
    assert box_of(out, "p0/plate") == (265, 210, 295, 240)
    (tmp_path / "products/products.csv").write_text("product,height_cm\np0,10\np1,20")
    assert "1 made, 1 already done" in carecom("batch", **options).out
    staged(tmp_path, spots=[SPOT | {"frame_height_cm": 50}, SPOT | {"at": [0.7, 0.8]}])
    assert "2 made" in carecom("batch", **options).out
    assert box_of(out, "p1/plate") == (40, 120, 160, 240)


def test_a_product_that_does_not_fit_its_spot_is_shrunk_and_flagged(tmp_path):
    scene = api.read_scene(staged(tmp_path, spots=[SPOT], keep_out=[[[0, 0], [0.2, 0], [0, 0.5]]]))
    made = api.compose(measured(300), scene)
    assert made.layers.box.corners == (8, 56, 192, 240)
    said = " ".join(flag.message for flag in made.flags)
    assert "would not fit" in said and "keep-out" in said


def test_things_in_front_the_light_and_keep_out_hold_for_a_box_too(tmp_path):
    box = api.Box(150, 100, 250, 200)

    def changed(**stage):
        made = api.compose(measured(20), api.read_scene(staged(tmp_path, **stage)), box)
        return (made.picture.pixels != 128).any(axis=2)

    assert changed()[:, 201:].any() and not changed(in_front=[RIGHT_HALF])[:, 201:].any()
    right, left = (changed(light={"shadow_direction": angle}) for angle in (90, -90))
    assert np.nonzero(right)[1].mean() > np.nonzero(left)[1].mean() + 10
    beyond = [[0.65, 0], [1, 0], [1, 1], [0.65, 1]]
    assert right[:, 261:].any()
    assert not changed(light={"shadow_direction": 90}, keep_out=[beyond])[:, 261:].any()


def test_surfaces_a_ruler_and_keep_out_correct_the_reading(tmp_path):
    everything, shelf = [[0, 0], [1, 0], [1, 1], [0, 1]], [[0, 0.4], [1, 0.4], [1, 0.46], [0, 0.46]]
    surfaces = [{"kind": "wall", "polygon": everything}, {"kind": "table", "polygon": shelf}]
    ruler = {"at": [0.3, 0.43], "frame_height_cm": 100}
    plate = staged(tmp_path, surfaces=surfaces, ruler=ruler, pitch=5, keep_out=[RIGHT_HALF])
    (place,) = api.load_placement().find(measured(20), api.read_scene(plate)).places
    assert 120 <= place.box.y2 <= 140 and place.box.x2 <= 200 and not place.flags
    assert place.box.height == pytest.approx(60, rel=0.2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"spots": [{"at": [320, 500]}]}', "spots.0.at.0: .* points are fractions"),
        ('{"keepout": []}', "keepout: extra inputs"),
        ('{"format_version": 2}', "a later release"),
        ('{"spots": [', "is not JSON"),
    ],
)
def test_a_bad_stage_is_explained(tmp_path, text, message):
    plate = staged(tmp_path)
    (tmp_path / "plate.stage.json").write_text(text, encoding="utf-16")
    with pytest.raises(api.UserError, match=f"plate.stage.json: .*{message}"):
        api.read_scene(plate)


KEYS = st.sampled_from(
    ["spots", "at", "frame_height_cm", "keep_out", "light", "pitch", "format_version"]
)
VALUES = st.recursive(
    st.none() | st.floats() | st.integers(-2, 200),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(VALUES)
def test_any_json_is_a_stage_or_a_users_error(value):
    with contextlib.suppress(api.UserError):
        stage = parse_stage(json.dumps(value))
        assert parse_stage(stage.model_dump_json()) == stage


@given(
    st.floats(0, 1), st.floats(0, 1), st.floats(1, 1000), st.sampled_from(["standing", "hanging"])
)
def test_any_spot_gives_a_box_inside(x, y, height, stance):
    scene = api.Scene(flat_plate(90, 60), stage=api.Stage(spots=[SPOT | {"at": (x, y)}]))
    (place,) = api.load_placement().find(measured(height, stance), scene).places
    assert place.box.inside((90, 60)) == place.box
