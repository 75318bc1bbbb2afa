"""What placement knows of a product. This file is light, so that anything can import it."""

from dataclasses import dataclass
from typing import Literal, get_args

from ftopnet_core.reading.surfaces import Surface

Stance = Literal["standing", "lying", "hanging"]
STANCES: tuple[Stance, ...] = get_args(Stance)
Doubt = Literal["unsupported", "crowded", "shrunk", "tiny"]
"""About a place that is offered all the same."""
LEAST_KEPT = 0.67
"""Of its true height. A product that is drawn smaller is `shrunk`."""
SMALLEST_SEEN = 0.035
"""A product's longer side over the root of the picture's area. Below this it is `tiny`."""


@dataclass(frozen=True)
class Profile:
    height_cm: float
    """Of the product as its picture shows it, from top to bottom."""
    stance: Stance
    home: Surface
    """The surface that suits it best."""
    shape: float
    """Its width over its height."""
    kind: str | None = None
    """What it was taken for."""
    certainty: float = 1.0
    """Of the height: 1 if it was given."""
