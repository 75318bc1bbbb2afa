"""A stage: what an artist says of one plate, for every product on it, in `NAME.stage.json`.

Points are fractions of the upright plate, so that a stage outlives a change of its size.
"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from carecom_core.imaging.box import Size
from carecom_core.imaging.pixels import Array
from carecom_core.support.errors import UserError, about
from carecom_core.support.sheets import read_text

FORMAT_VERSION = 1
ENDING = ".stage.json"

Share = Annotated[float, Field(ge=0, le=1)]
Point = tuple[Share, Share]
Polygon = Annotated[tuple[Point, ...], Field(min_length=3, max_length=10_000)]
Centimetres = Annotated[float, Field(ge=1, le=100_000)]
HexColour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]


class _Part(BaseModel, frozen=True, extra="forbid"):
    """A misspelt key is refused, and not passed over."""


class Spot(_Part, frozen=True):
    at: Point
    """The middle of a standing product's bottom edge, and the centre of any other."""
    frame_height_cm: Centimetres | None = None
    """How tall a thing would be that spanned the plate there."""


class Ruler(_Part, frozen=True):
    at: Point
    frame_height_cm: Centimetres


class Patch(_Part, frozen=True):
    kind: Literal["table", "floor", "seat", "wall", "occupied"]
    polygon: Polygon


class StageLight(_Part, frozen=True):
    """None is left to the reading. Options and a table's columns have the same names."""

    shadow_direction: Annotated[float, Field(ge=-180, le=180)] | None = None
    shadow_softness: Share | None = None
    shadow_strength: Share | None = None
    light_height: Annotated[float, Field(ge=5, le=90)] | None = None
    light_colour: HexColour | None = None
    ambient_colour: HexColour | None = None

    def over(self, other: StageLight) -> StageLight:
        """This, with `other` filling the gaps."""
        return other.model_copy(update=self.model_dump(exclude_none=True))


class Stage(_Part, frozen=True):
    format_version: Literal[1] = 1
    spots: Annotated[tuple[Spot, ...], Field(max_length=100)] = ()
    """The first is for every product, and the others for its variants and remakes."""
    ruler: Ruler | None = None
    pitch: Annotated[float, Field(ge=-30, le=90)] | None = None
    surfaces: tuple[Patch, ...] = ()
    keep_out: tuple[Polygon, ...] = ()
    in_front: tuple[Polygon, ...] = ()
    light: StageLight = StageLight()
    gloss: Share | None = None
    """How strongly the surface reflects a product."""
    wall_turn: Annotated[float, Field(ge=-70, le=70)] | None = None
    """Degrees: 0 faces the camera, and more recedes to the right."""
    read_plate: bool = False
    """Whether its light and surfaces are read, even if the spots leave nothing to place."""

    @property
    def places_alone(self) -> bool:
        """Whether no model is needed to place a product."""
        return bool(self.spots) and all(spot.frame_height_cm for spot in self.spots)


def stage_path(plate: Path) -> Path:
    return plate.with_name(plate.stem + ENDING)


def read_stage(plate: Path) -> Stage:
    """The stage beside the picture `plate`; an empty one if there is none."""
    if not os.path.isfile(path := stage_path(plate)):  # noqa: PTH113 - The name may be too long.
        return Stage()
    with about(path):
        return parse_stage(read_text(path))


def parse_stage(text: str) -> Stage:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"is not JSON ({error})") from error
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UserError("is in a later release's format; update ComfyUI-CareCom")
    try:
        return Stage.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        advice = (
            "; points are fractions of the picture" if first["msg"].endswith("equal to 1") else ""
        )
        raise UserError(f"{where}: {first['msg'].lower()}{advice}") from error


def coverage_of(polygons: Sequence[Polygon], size: Size) -> Array:
    """uint8, 255 inside any of them, and smooth at the edges. Pillow would spoil a keyhole."""
    from matplotlib.backends.backend_agg import RendererAgg
    from matplotlib.path import Path as Outline
    from matplotlib.transforms import Affine2D

    canvas = RendererAgg(*size, dpi=72)
    pen, to_pixels = canvas.new_gc(), Affine2D().scale(size[0], -size[1]).translate(0, size[1])
    pen.set_linewidth(0)
    for polygon in polygons:
        canvas.draw_path(pen, Outline(polygon), to_pixels, (0, 0, 0))
    return np.asarray(canvas.buffer_rgba())[..., 3].copy()


def mask_of(polygons: Sequence[Polygon], size: Size) -> Array | None:
    """uint8, 1 inside any of them; None if there are none."""
    return coverage_of(polygons, size) // 128 if polygons else None
