"""What a person has decided about one picture. Only their own word changes it."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel

from carecom_core.imaging.box import Box, Size
from carecom_core.scene.stage import StageLight
from carecom_core.scene.touches import Touches
from carecom_core.support.errors import UserError

FORMAT_VERSION = 1
ANYTHING = "*"
"""In `overruled`, where the record of a reject does not tell what it had."""
SAME_PROPORTIONS = 0.01


class Spot(BaseModel, frozen=True):
    """A box, with the size of the background that it was meant for."""

    corners: tuple[int, int, int, int]
    frame: Size | None

    def __str__(self) -> str:
        return str(Box(*self.corners))

    def fits(self, size: Size) -> bool:
        width, height = self.frame or size
        return abs(width * size[1] / (height * size[0]) - 1) < SAME_PROPORTIONS

    def on(self, size: Size) -> Box:
        """The same spot, if the background has been saved at another size since."""
        frame = self.frame or size
        if not self.fits(size):
            raise UserError(
                f"the box {self} was chosen when this was {frame[0]} x {frame[1]}; "
                "give a new box, or auto"
            )
        return Box(*self.corners).inside(frame).within(Box(0, 0, *frame), size)


class Choice(BaseModel, frozen=True):
    """None leaves it to the job."""

    box: Spot | None = None
    view: str | None = None
    seed: int | None = None
    place: int | None = None
    touches: Touches = Touches()
    light: StageLight | None = None


class Rejection(BaseModel, frozen=True):
    """The picture that was rejected."""

    drawing: str
    box: Spot | None = None
    view: str | None = None
    seed: int | None = None


class Decision(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    picture: str
    choice: Choice = Choice()
    approved: str | None = None
    """The drawing that was approved."""
    rejected: tuple[Rejection, ...] = ()
    overruled: tuple[str, ...] = ()
    """Choices that a remake replaced, as `seed=7`. The table that made them cannot bring them back."""
