"""What an artist has changed in the editor, and the stage that it makes for a whole plate."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from carecom_core.scene.stage import Share, Spot, Stage, StageLight, read_stage, stage_path
from carecom_core.scene.touches import Touches
from carecom_core.support.errors import UserError
from carecom_core.support.files import write_atomically
from ftopnet_core.profile import Profile

LEAST_FRAME_CM, MOST_FRAME_CM = 1, 100_000


def _with_an_area(box: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    if box[2] <= box[0] or box[3] <= box[1]:
        raise ValueError("the box is empty")
    return box


Shares = Annotated[tuple[Share, Share, Share, Share], AfterValidator(_with_an_area)]


class Edit(Touches, frozen=True):
    box: Shares | None = None
    """In fractions of the plate."""
    view: Annotated[int, Field(ge=0)] | None = None
    light: StageLight | None = None

    def over(self, stage: Stage) -> Stage:
        light = self.light.over(stage.light) if self.light else stage.light
        return super().over(stage).model_copy(update={"light": light})

    @property
    def touches(self) -> Touches:
        return Touches(**{name: getattr(self, name) for name in Touches.model_fields})

    def for_every_product(
        self, stage: Stage, shown: Shares, profile: Profile, variant: int = 1
    ) -> Stage:
        """`stage` with this edit. Where nothing else was changed, the box as `shown` is meant."""
        stage = self.over(stage)
        if self.box is None and (self.light or self.touches != Touches()):
            return stage
        x1, y1, x2, y2 = self.box or shown
        at = (x1 + x2) / 2, y2 if profile.stance == "standing" else (y1 + y2) / 2
        frame = min(max(profile.height_cm / (y2 - y1), LEAST_FRAME_CM), MOST_FRAME_CM)
        spot = Spot(at=(round(at[0], 4), round(at[1], 4)), frame_height_cm=round(frame, 2))
        spots = (*stage.spots[: variant - 1], spot, *stage.spots[variant:])
        # The plate stays read, or every picture would lose the light that the editor showed.
        read_plate = stage.read_plate or not stage.places_alone
        return stage.model_copy(update={"spots": spots, "read_plate": read_plate})


def save_stage(plate: Path, edit: Edit, shown: Shares, profile: Profile, variant: int = 1) -> Stage:
    """Into the stage as it is now, which another tab or a person may have changed."""
    stage = edit.for_every_product(read_stage(plate), shown, profile, variant)
    said = {"format_version": stage.format_version} | stage.model_dump(exclude_defaults=True)
    try:
        write_atomically(stage_path(plate), json.dumps(said).encode())
    except UserError as error:
        raise UserError(f"{error}. The change can still be kept for this picture") from error
    return stage
