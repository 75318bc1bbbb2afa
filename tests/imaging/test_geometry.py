import contextlib

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from carecom_core.imaging.box import Box
from carecom_core.imaging.window import Window
from ftopnet_core.support.errors import UserError
from support.strategies import boxes_in_pictures


@given(boxes_in_pictures())
def test_a_box_survives_being_written(case):
    assume(case[0] != Box(0, 0, 1, 1))  # That one reads as fractions.
    assert Box.parse(str(case[0])) == case[0]


@pytest.mark.parametrize(
    "text", ["1,2,30,40", " 1, 2, 30, 40 ", "1 2 30 40", "[1;2;30;40]", "(1.2, 2.0, 29.6, 40)"]
)
def test_boxes_as_people_type_them(text):
    assert Box.parse(text) == Box(1, 2, 30, 40)


@pytest.mark.parametrize(
    "text", ["", "1,2,3", "1,2,3,4,5", "5,5,5,9", "9,1,2,5", "nan,1,2,3", "1e99,2,3,4"]
)
def test_what_is_not_a_box_is_refused(text):
    with pytest.raises(UserError, match="the box"):
        Box.parse(text)


@given(st.text("0123456789,; .-[]()e٣\n", max_size=24))
def test_any_text_is_a_box_or_a_users_error(text):
    with contextlib.suppress(UserError):
        assert min(Box.parse(text).size) > 0


@given(boxes_in_pictures(), st.floats(0.02, 50))
def test_a_fitted_box_stands_inside_in_proportion(case, aspect):
    box, fit = case[0], case[0].fitted(aspect)
    assert box.x1 <= fit.x1 and fit.x2 <= box.x2 and box.y1 <= fit.y1 and fit.y2 == box.y2
    assert fit.width == box.width or fit.height == box.height
    assert abs(fit.width - aspect * fit.height) <= max(1, aspect)


@given(boxes_in_pictures(), st.floats(1.1, 5))
def test_a_window_holds_its_box_and_stays_in_the_picture(case, context):
    box, (width, height) = case
    window = Window.around(box, (width, height), 64, context)
    region = window.region
    assert 0 <= region.x1 <= box.x1 and box.x2 <= region.x2 <= width
    assert 0 <= region.y1 <= box.y1 and box.y2 <= region.y2 <= height
    assert window.mask().any()
    if max(box.size) * 1.1 < min(width, height) - 1:
        assert region.width == region.height


def test_only_a_rounding_overshoot_is_forgiven():
    assert Box(-1, 5, 101, 50).inside((100, 50)) == Box(0, 5, 100, 50)
    for box in (Box(0, 0, 110, 50), Box(100, 0, 101, 10)):
        with pytest.raises(UserError, match="outside the 100 x 50 picture"):
            box.inside((100, 50))
