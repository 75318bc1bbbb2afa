"""Placement in pixels: between this package's pictures and `ftopnet_core`'s tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from carecom_core.imaging.box import Box
from carecom_core.imaging.files import convert
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, to_float
from carecom_core.imaging.tensors import to_batch
from carecom_core.products.product import Product, View
from carecom_core.renderers.contract import Order
from carecom_core.scene.scene import Scene
from ftopnet_core.candidates import DISTINCT, Constraints
from ftopnet_core.placer import Placer, SeenBackground, SeenProduct

CROWDED = 0.6
THUMBNAIL = 448
MOST_PLACES = 100
NO_NEW_PLACE = Flag("place", "every place has been shown or rejected; give a box")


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


class Placement:
    """Remembers what it saw of each picture for as long as the picture lives."""

    def __init__(self, placer: Placer, prepare: Callable[[], None] = lambda: None) -> None:
        """`prepare` is called before each use: a host may have moved the models away."""
        self.placer, self._prepare = placer, prepare
        self._products = WeakKeyDictionary[View, SeenProduct]()
        self._backgrounds = WeakKeyDictionary[Picture, SeenBackground]()

    def find(
        self,
        product: Product,
        background: Picture,
        count: int = 1,
        seed: int = 0,
        constraints: Constraints = Constraints(),
    ) -> Found:
        self._prepare()
        hero, (width, height) = product.hero, background.size
        if hero not in self._products:
            rgba = hero.cutout.thumbnail(256)
            cutout = np.dstack([_in_srgb(rgba[..., :3], hero.profile), rgba[..., 3]])
            self._products[hero] = self.placer.see_product(to_batch([cutout])[0], hero.aspect)
        if background not in self._backgrounds:
            picture = _in_srgb(background.thumbnail(THUMBNAIL), background.profile)
            self._backgrounds[background] = self.placer.see_background(
                to_batch([picture])[0], width / height
            )
        found = self.placer.place(
            self._products[hero], self._backgrounds[background], count, seed, constraints
        )
        places = [
            Place(Box.of_shares(box, background.size).fitted(hero.aspect), score, _doubts(crowding))
            for box, score, crowding in zip(
                found.boxes.tolist(), found.scores.tolist(), found.crowding.tolist(), strict=True
            )
        ]
        return Found(places, found.heat.numpy())

    def order(
        self,
        product: Product,
        scene: Scene,
        seed: int = 0,
        rank: int = 1,
        avoid: Sequence[Box] = (),
    ) -> Order:
        """The product in the best place or a later one, and on from there while it is to `avoid`.

        Past the last place, they come round again.
        """
        places = self.find(product, scene.plate, MOST_PLACES if avoid else rank, seed).places
        start = (rank - 1) % len(places)
        for place in places[start:] + places[:start]:
            if all(place.box.overlap(box) < DISTINCT for box in avoid):
                return Order(product, scene, place.box, seed, place.flags)
        place = places[(start + len(avoid)) % len(places)]
        return Order(product, scene, place.box, seed, (*place.flags, NO_NEW_PLACE))


def _in_srgb(pixels: Array, profile: bytes | None) -> Array:
    return to_float(convert(Picture(pixels, profile=profile), None).pixels)


def _doubts(crowding: float) -> tuple[Flag, ...]:
    crowded = Flag("place", "poor place: the product seems to cover other things")
    return (crowded,) if crowding > CROWDED else ()
