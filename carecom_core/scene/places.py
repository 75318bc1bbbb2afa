"""A place for a product, and what may be doubtful about it."""

from collections.abc import Iterable
from dataclasses import dataclass

from carecom_core.imaging.box import Box
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.pixels import Array
from ftopnet_core.profile import Doubt, Profile, Stance

DOUBTS: dict[Doubt, str] = {
    "unsupported": "no free {home} was found for it",
    "crowded": "the product seems to cover other things",
    "shrunk": "at its true size it would not fit, so it is drawn smaller",
    "tiny": "at its true size it is too small to see; use a closer background",
}


@dataclass(frozen=True)
class Place:
    box: Box
    score: float
    flags: tuple[Flag, ...]


@dataclass(frozen=True)
class Found:
    places: list[Place]
    """Best first. There are fewer than were asked for if no more are distinct."""
    heat: Array
    notes: tuple[str, ...] = ()
    """What was assumed of the product."""
    stance: Stance | None = None


def flags_for(doubts: Iterable[Doubt], profile: Profile | None) -> tuple[Flag, ...]:
    home = profile.home.name.lower() if profile else "surface"
    return tuple(Flag("place", "poor place: " + DOUBTS[each].format(home=home)) for each in doubts)
