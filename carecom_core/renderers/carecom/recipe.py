"""Sampling settings. This file is light, so that the command line can import it."""

from dataclasses import dataclass
from typing import Literal

from carecom_core.support.errors import UserError
from carecom_core.support.limits import MAX_STEPS


@dataclass(frozen=True)
class Recipe:
    solver: Literal["dpmpp_2m", "ddim"] = "dpmpp_2m"
    steps: int = 20
    guidance: float = 5.0
    precision: str = "auto"

    def __post_init__(self) -> None:
        if not 1 <= self.steps <= MAX_STEPS:
            raise UserError(f"steps must be 1 to {MAX_STEPS}, not {self.steps}")


RECIPES = {"tuned": Recipe(), "authors": Recipe("ddim", 50, precision="fp32")}
