"""Placing in a reading that is known exactly."""

import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ftopnet_core.candidates import Constraints
from ftopnet_core.geometry import aspect_of, side
from ftopnet_core.kinds import profile_of, read_kinds
from ftopnet_core.placer import settled
from ftopnet_core.profile import STANCES, Profile
from ftopnet_core.reading.depth import Depth, with_depth
from ftopnet_core.reading.reading import CELLS
from ftopnet_core.reading.surfaces import Surface
from ftopnet_core.support.errors import UserError
from support.readings import AREAS, SHAPE, THING, room

KINDS = {kind.kind: kind for kind in read_kinds()}


def product(height=20, home=Surface.TABLE, stance="standing", shape=0.6):
    return Profile(height, stance, home, shape)


def first(reading, profile, constraints=Constraints()):
    places = settled(reading, profile, torch.zeros(0, 4), 1, constraints)
    return places.boxes[0].tolist(), places.doubts[0]


@pytest.mark.parametrize(
    "profile",
    [
        product(),
        product(80, Surface.FLOOR),
        product(40, Surface.SEAT, shape=1),
        product(50, Surface.WALL, "hanging"),
    ],
    ids=lambda profile: profile.home.name,
)
def test_each_product_rests_on_its_own_surface_at_its_true_size(profile):
    (x1, y1, x2, y2), doubts = first(room(), profile)
    left, top, right, bottom = AREAS[profile.home]
    assert left <= x1 < x2 <= right and top <= y2 <= bottom and not doubts
    assert x2 <= THING[0] + 0.01 or x1 >= THING[2] - 0.01 or y2 <= THING[1] + 0.01
    assert y2 - y1 == pytest.approx(profile.height_cm / 200, rel=0.01)


def test_in_a_flat_lay_all_of_it_lies_on_the_table():
    (_, y1, _, y2), _ = first(room(pitch=85.0), product(20, stance="lying"))
    assert AREAS[Surface.TABLE][1] <= y1 and y2 <= AREAS[Surface.TABLE][3]


@pytest.mark.parametrize(
    ("reading", "profile", "doubt"),
    [
        (room(without=[Surface.TABLE]), product(), "unsupported"),
        (room(span=8.0), product(3), "tiny"),
        (room(span=0.5), product(90, Surface.FLOOR), "shrunk"),
    ],
)
def test_a_poor_place_says_why(reading, profile, doubt):
    assert doubt in first(reading, profile)[1]


def test_without_a_cue_sizes_are_composed_and_keep_their_order():
    boxes = [first(room(span=50.0, has_cue=False), product(height))[0] for height in (5, 12, 30)]
    heights = [y2 - y1 for _, y1, _, y2 in boxes]
    assert 0.15 < heights[0] < heights[1] < heights[2] < 0.6


def test_a_size_range_overrules_the_true_size():
    box, doubts = first(room(), product(), Constraints((0.2, 0.25)))
    assert 0.199 < side(torch.tensor(box)) < 0.251 and "shrunk" not in doubts


def test_it_prefers_what_is_in_focus():
    table = torch.nn.functional.one_hot(
        torch.full((CELLS, CELLS), Surface.TABLE), len(Surface)
    ).float()
    spans = torch.linspace(0.9, 0.2, CELLS)[:, None].expand(-1, CELLS)

    def foot(sharp_row):
        sharpness = torch.zeros(CELLS, CELLS)
        sharpness[sharp_row] = 1
        return first(room(surfaces=table, spans=spans, sharpness=sharpness), product(8))[0][3]

    assert foot(45) < foot(80) - 0.1


@settings(max_examples=60)
@given(
    st.floats(0.1, 10_000),
    st.floats(0.02, 50),
    st.sampled_from(STANCES),
    st.floats(0.05, 50),
    st.floats(0, 90),
)
def test_any_product_gets_a_box_inside_and_in_proportion(height, shape, stance, span, pitch):
    box = torch.tensor(first(room(span, pitch=pitch), profile_of({}, shape, height, stance))[0])
    assert box.min() >= 0 and box.max() <= 1
    assert float(aspect_of(box.double())) * SHAPE == pytest.approx(shape, rel=0.1)


def test_what_is_given_overrules_what_is_seen():
    car = {KINDS["a car"]: 1.0}
    assert profile_of(car, 2.5, None, None).home == Surface.FLOOR
    assert profile_of(car, 2.5, 4, None).home == Surface.TABLE
    assert profile_of(car, 2.5, None, "hanging").home == Surface.WALL
    mostly_a_mug = {KINDS["a coffee mug"]: 0.6, KINDS["a bus or lorry"]: 0.4}
    assert profile_of(mostly_a_mug, 1, None, None).height_cm == 10


def floor_before_a_wall(pitch):
    """The depth of a floor 1.2 m under the camera, which meets a wall 4 m away."""
    rise = ((torch.arange(120) + 0.5) / 120 - 0.5)[:, None].expand(-1, 180) / 1.3
    sine, cosine = math.sin(math.radians(pitch)), math.cos(math.radians(pitch))
    floor = 1.2 / (sine + rise * cosine).clamp(min=1e-3)
    return torch.minimum(floor, 4 / (cosine - rise * sine))


def test_metric_depth_gives_the_scale_the_pitch_and_what_is_level():
    unsure = room(surfaces=torch.tensor([0.2, 0, 0.3, 0, 0.5]).expand(CELLS, CELLS, -1))
    depth = floor_before_a_wall(20)
    reading = with_depth(unsure, Depth(depth, is_metric=True, focal=(1.3 / SHAPE, 1.3)))
    assert reading.pitch == pytest.approx(20, abs=1)
    assert reading.surfaces[[5, 90], 48].argmax(dim=-1).tolist() == [Surface.WALL, Surface.FLOOR]
    assert float(reading.spans[-1, 0]) == pytest.approx(float(depth[-1, 0]) / 1.3, rel=0.02)


def test_a_depth_map_that_is_flat_or_inverted_is_named():
    depth = floor_before_a_wall(20)
    reading = with_depth(room(), Depth(depth, is_metric=True))
    assert with_depth(reading, Depth(7 / depth + 3, is_metric=False)).spans == pytest.approx(
        reading.spans, rel=0.02
    )
    for values, message in ((depth, "white for far"), (0 * depth, "empty or flat")):
        with pytest.raises(UserError, match=message):
            with_depth(reading, Depth(values, is_metric=False))
