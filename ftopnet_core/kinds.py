"""Kinds of product, with how large each is and where it belongs. It needs no torch."""

import csv
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from ftopnet_core.profile import Profile, Stance
from ftopnet_core.reading.surfaces import Surface

TABLE = Path(__file__).with_name("kinds.csv")
TALLEST_ON_A_TABLE, LONGEST_ON_A_TABLE = 60, 80
SMALLEST_ON_THE_FLOOR = 20
"""In centimetres. A size that is given overrules the kind: a toy car belongs on a table."""
UNKNOWN_HEIGHT = 20
ALIKE = 1.6
"""The ratio within which a kind's height supports the one that is taken."""


@dataclass(frozen=True)
class Kind:
    kind: str
    home: Literal["table", "floor", "seat", "wall"]
    stance: Stance
    measure: Literal["height", "width", "longest"]
    cm: float
    """Typical of that measure. The table is model-labelled."""

    def height(self, shape: float) -> float:
        across = {"height": 1, "width": shape, "longest": max(1, shape)}[self.measure]
        return self.cm / across


def read_kinds() -> list[Kind]:
    with TABLE.open(encoding="utf-8") as file:
        return TypeAdapter(list[Kind]).validate_python(list(csv.DictReader(file)))


def profile_of(
    beliefs: dict[Kind, float], shape: float, height_cm: float | None, stance: Stance | None
) -> Profile:
    """What is given counts, and the rest is the likeliest. `beliefs` is empty without CLIP."""
    stances, homes = defaultdict[Stance, float](float), defaultdict[Surface, float](float)
    for kind, belief in beliefs.items():
        stances[kind.stance] += belief
        homes[Surface[kind.home.upper()]] += belief
    stance = stance or max(stances, key=stances.__getitem__, default="standing")
    height = height_cm or _median_height(beliefs, shape)
    certainty = sum(b for kind, b in beliefs.items() if _ratio(kind.height(shape), height) < ALIKE)
    homes.pop(Surface.WALL, None)
    home = max(homes, key=homes.__getitem__, default=Surface.TABLE)
    longest = height * max(1, shape)
    is_bulky = longest > LONGEST_ON_A_TABLE or (
        stance == "standing" and height > TALLEST_ON_A_TABLE
    )
    if stance == "hanging":
        home = Surface.WALL
    elif is_bulky:
        home = Surface.FLOOR
    elif longest < SMALLEST_ON_THE_FLOOR or (certainty < 0.5 and height_cm):
        home = Surface.TABLE
    name = max(beliefs, key=beliefs.__getitem__).kind if beliefs else None
    return Profile(height, stance, home, shape, name, 1.0 if height_cm else min(certainty, 0.99))


def _ratio(first: float, second: float) -> float:
    return max(first / second, second / first)


def _median_height(beliefs: dict[Kind, float], shape: float) -> float:
    """The median, and not the mean, so that a slight belief in a bus does not swell a mug."""
    total = 0.0
    for kind in sorted(beliefs, key=lambda each: each.height(shape)):
        total += beliefs[kind]
        if total >= 0.5:
            return kind.height(shape)
    return UNKNOWN_HEIGHT / math.sqrt(shape)
