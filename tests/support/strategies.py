"""Inputs for property tests."""

from hypothesis import strategies as st

from carecom_core.imaging.box import Box


@st.composite
def boxes_in_pictures(draw, largest=5000):
    size = draw(st.integers(1, largest)), draw(st.integers(1, largest))
    x1, y1 = (draw(st.integers(0, side - 1)) for side in size)
    return Box(x1, y1, draw(st.integers(x1 + 1, size[0])), draw(st.integers(y1 + 1, size[1]))), size
