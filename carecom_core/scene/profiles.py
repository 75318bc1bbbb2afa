"""A product's profile: the facts that were given, and estimates for the rest."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from carecom_core.imaging.files import convert
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, to_float
from carecom_core.products.product import Product, View
from carecom_core.support.hub import MissingModel
from ftopnet_core.kinds import Kind, profile_of
from ftopnet_core.profile import Profile

if TYPE_CHECKING:
    from torch import Tensor

    from ftopnet_core.recogniser import Recogniser

CUTOUT_SIZE = 256


class Profiles:
    def __init__(self, recogniser: Callable[[], Recogniser]) -> None:
        self._recogniser, self._missing = recogniser, ""
        self._beliefs = WeakKeyDictionary[View, dict[Kind, float]]()

    def of(self, product: Product, *, needs_home: bool) -> tuple[Profile, tuple[str, ...]]:
        """Also says what was assumed. CLIP loads only if there is something to estimate."""
        facts, hero = product.facts, product.hero
        beliefs = self._recognised(hero) if needs_home or not facts.height_cm else {}
        profile = profile_of(beliefs, hero.aspect, facts.height_cm, facts.stance)
        assumed = [] if facts.height_cm else [f"{round(profile.height_cm, 1):g} cm high"]
        assumed += [] if facts.stance else [profile.stance]
        if not assumed:
            return profile, ()
        basis = f"taken for {profile.kind}, so " if profile.kind else ""
        note = f"{basis}assumed to be {' and '.join(assumed)}; products.csv can say otherwise"
        return profile, (note, *filter(None, [self._missing]))

    def _recognised(self, hero: View) -> dict[Kind, float]:
        if hero not in self._beliefs and not self._missing:
            try:
                self._beliefs[hero] = self._recogniser()(cutout_of(hero))
            except MissingModel as error:
                self._missing = f"nothing could be told from its picture: {error}"
        return self._beliefs.get(hero, {})


def small_cutout(view: View) -> Array:
    """RGBA and in sRGB, as the placement models take it."""
    rgba = view.cutout.thumbnail(CUTOUT_SIZE)
    return np.dstack([in_srgb(rgba[..., :3], view.profile), rgba[..., 3]])


def cutout_of(view: View) -> Tensor:
    from carecom_core.imaging.tensors import to_batch

    return to_batch([small_cutout(view)])[0]


def in_srgb(pixels: Array, profile: bytes | None) -> Array:
    return to_float(convert(Picture(pixels, profile=profile), None).pixels)
