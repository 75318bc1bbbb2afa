"""What a point of a background can be. This file is light, so that anything can import it."""

from enum import IntEnum


class Surface(IntEnum):
    OCCUPIED = 0
    """A thing, the front of a piece of furniture, or the sky."""
    TABLE = 1
    """Also a counter, a shelf or a podium."""
    FLOOR = 2
    SEAT = 3
    """Also a bed."""
    WALL = 4


UNKNOWN = 255
"""In labels, where nothing can be said."""
