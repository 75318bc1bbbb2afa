"""Placing a product on a stage's spots. It needs no model, and no torch."""

import math
from collections.abc import Sequence

import numpy as np

from carecom_core.imaging.box import Box
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.pixels import Array
from carecom_core.scene.places import Found, Place, flags_for
from carecom_core.scene.scene import Scene
from carecom_core.scene.stage import Point
from ftopnet_core.profile import LEAST_KEPT, SMALLEST_SEEN, Doubt, Profile

KEPT_OUT = Flag("place", "poor place: on the stage's spot, it reaches into a keep-out area")
HEAT_SIZE = 64, 64
CLEAR_OF_THE_FRAME = 0.92
"""Of the largest size that fits: that of a product which has had to shrink."""


def on_spots(
    profile: Profile,
    scene: Scene,
    spots: Sequence[tuple[Point, float]],
    sides: tuple[float, float] | None = None,
    forbidden: Array | None = None,
) -> Found:
    """Each spot comes with the centimetres that the plate's height spans there."""
    places = []
    for number, (at, frame_height_cm) in enumerate(spots, start=1):
        box, doubts = _box_at(profile, at, profile.height_cm / frame_height_cm, scene, sides)
        trespasses = forbidden is not None and forbidden[box.slices].any()
        flags = flags_for(doubts, profile) + ((KEPT_OUT,) if trespasses else ())
        places.append(Place(box, 1 / number, flags))
    heats = [
        each.score * each.box.within(scene.plate.frame, HEAT_SIZE).mask(HEAT_SIZE)
        for each in places
    ]
    return Found(places, np.maximum.reduce(heats))


def _box_at(
    profile: Profile, at: Point, share: float, scene: Scene, sides: tuple[float, float] | None
) -> tuple[Box, list[Doubt]]:
    """It keeps its spot, and shrinks if it would leave the plate."""
    width, height = scene.plate.size
    x, y, wanted, unit = at[0] * width, at[1] * height, share * height, math.sqrt(width * height)
    if sides:
        least, most = (side * unit / math.sqrt(profile.shape) for side in sides)
        wanted = min(max(wanted, least), most)
    stands = profile.stance == "standing"
    headroom = y if stands else 2 * min(y, height - y)
    largest = min(headroom, 2 * min(x, width - x) / profile.shape)
    tall = wanted if wanted <= largest else CLEAR_OF_THE_FRAME * largest
    bottom, half = y if stands else y + tall / 2, tall * profile.shape / 2
    shares = (x - half) / width, (bottom - tall) / height, (x + half) / width, bottom / height
    found: dict[Doubt, bool] = {
        "shrunk": tall < LEAST_KEPT * wanted,
        "tiny": tall * max(1, profile.shape) < SMALLEST_SEEN * unit,
    }
    return Box.of_shares(shares, (width, height)), [doubt for doubt in found if found[doubt]]
