"""The finishing controls. This file is light, so that the command line can import it."""

import re
from dataclasses import dataclass
from typing import Literal

from carecom_core.support.errors import UserError

ReadPlate = Literal["auto", "always", "never"]
"""Whether models read a plate's light and surfaces. Auto downloads nothing for a boxed picture."""


@dataclass(frozen=True)
class Look:
    """Strengths run from 0, off, to 1. None is estimated from the scene."""

    match: float = 1.0
    """`exact`: exposure, shading, white balance, softness and grain."""
    contact_shadow: float = 1.0
    cast_shadow: float = 1.0
    shadow_direction: float | None = None
    """Degrees: 0 falls away from the camera and 90 to the right."""
    shadow_softness: float | None = None
    reflection: float | None = None
    colour_lock: float = 1.0
    background_back: bool = True
    """After a generative renderer. Detail and colour depend on the matte that this finds."""
    detail_back: float = 1.0
    shadow_strength: float | None = None
    """The key light's share of the light on level ground."""
    light_height: float | None = None
    """Degrees above the horizon."""
    light_colour: str | None = None
    ambient_colour: str | None = None
    """Each as #rrggbb."""
    read_plate: ReadPlate = "auto"


def hex_colour(text: str) -> str:
    if not re.fullmatch(r"#?[0-9a-fA-F]{6}", text):
        raise UserError(f"{text[:40]!r} is not a colour such as ffd9a0")
    return "#" + text.removeprefix("#").lower()
