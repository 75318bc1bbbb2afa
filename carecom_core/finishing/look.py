"""The finishing controls. This file is light, so that the command line can import it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Look:
    """Strengths run from 0, off, to 1. None is estimated from the scene."""

    match: float = 1.0
    """`exact`: exposure, white balance, softness and grain."""
    contact_shadow: float = 1.0
    cast_shadow: float = 1.0
    shadow_direction: float | None = None
    """Degrees: 0 falls away from the camera and 90 to the right."""
    shadow_softness: float | None = None
    reflection: float = 0.0
    colour_lock: float = 1.0
    background_back: bool = True
    """After a generative renderer. Detail and colour depend on the matte that this finds."""
    detail_back: float = 1.0
