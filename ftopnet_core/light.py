"""A scene's light: one key, and an even fill. This file is light, so anything can import it."""

import math
from dataclasses import dataclass

Colour = tuple[float, float, float]
"""Linear, at luminance 1."""

WHITE: Colour = 1.0, 1.0, 1.0
WIDEST_RADIUS = 40.0
"""Degrees: the angular radius of a key of softness 1."""
SUNLIKE = 0.12
"""The softness below which a key counts as the sun, or a spot."""
TOP_DOWN = 62.0
"""The camera's pitch from which a picture is a flat lay."""
LOWEST = 5.0
"""Degrees above the horizon."""


@dataclass(frozen=True)
class Light:
    """By default, soft light from above, which contradicts nothing."""

    direction: float = 0.0
    """Where shadows fall on level ground, in degrees: 0 is away from the camera, 90 to the right."""
    height: float = 80.0
    """The key's degrees above the horizon."""
    softness: float = 1.0
    """0 for the sun, 1 for a wide window close by."""
    strength: float = 0.4
    """The key's share of the light on level ground, which is what a full shadow takes away."""
    colour: Colour = WHITE
    ambient: Colour = WHITE

    @property
    def towards(self) -> tuple[float, float, float]:
        """The unit vector to the key: right, up, and away from the camera."""
        direction, height = math.radians(self.direction), math.radians(max(self.height, LOWEST))
        level = math.cos(height)
        return -level * math.sin(direction), math.sin(height), -level * math.cos(direction)

    @property
    def key_gain(self) -> float:
        """The key's light on a surface that faces it, when level ground gets 1 in all."""
        return self.strength / self.towards[1]

    @property
    def fill(self) -> float:
        return 1 - self.strength

    @property
    def overall(self) -> Colour:
        """The colour of all the light on level ground."""
        pairs = zip(self.colour, self.ambient, strict=True)
        red, green, blue = (self.strength * key + self.fill * fill for key, fill in pairs)
        return red, green, blue
