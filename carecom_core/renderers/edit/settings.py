"""Settings for edit models. This file is light, so that the command line can import it."""

from dataclasses import dataclass

from carecom_core.support.errors import UserError
from carecom_core.support.limits import MAX_STEPS

RESOLUTION = 1024
"""The side of a square as large as the window. These models were trained at one megapixel."""
LEAST_RESOLUTION, MOST_RESOLUTION = 128, 2048
PROMPT = (
    "The product in image 1 was pasted in. Make it look photographed there: match its light and "
    "perspective to the scene, and give it true contact shadows and reflections. Keep its place, size, "
    "shape, colours and lettering, which image 2 and image 3 show. Change nothing else."
)


@dataclass(frozen=True)
class KleinRecipe:
    prompt: str = PROMPT
    steps: int = 4
    precision: str = "auto"

    def __post_init__(self) -> None:
        if not 1 <= self.steps <= MAX_STEPS:
            raise UserError(f"steps must be 1 to {MAX_STEPS}, not {self.steps}")
