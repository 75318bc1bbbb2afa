"""Placement in pixels: by a stage's spots, or by the models of `ftopnet_core`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from carecom_core.imaging.box import Box
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array
from carecom_core.products.product import Product, View
from carecom_core.renderers.contract import Order
from carecom_core.scene.places import Found, Place, flags_for
from carecom_core.scene.profiles import Profiles, cutout_of, in_srgb, small_cutout
from carecom_core.scene.scene import Scene
from carecom_core.scene.setting import Setting, arrays_of
from carecom_core.scene.shelf import Shelf
from carecom_core.scene.stage import Stage
from carecom_core.scene.staging import on_spots
from carecom_core.support.errors import UserError
from carecom_core.support.stash import Arrays
from ftopnet_core.profile import Profile

if TYPE_CHECKING:
    from ftopnet_core.placer import Placer, SeenBackground, SeenProduct
    from ftopnet_core.reading.depth import Depth
    from ftopnet_core.reading.reading import Reading
    from ftopnet_core.recogniser import Recogniser

THUMBNAIL = 640
MOST_PLACES = 100
SAME_PLACE = 0.3
"""The overlap from which a box is one that was to be avoided."""
NO_NEW_PLACE = Flag("place", "every place has been shown or rejected; give a box")


@dataclass(frozen=True, eq=False)
class Limits:
    sides: tuple[float, float] | None = None
    """The range of the root of the box's area, over the root of the plate's. It overrules true size."""
    forbidden: Array | None = None
    """Of the plate's size, true wherever no part of a box may be."""


class Placement:
    """Remembers what it saw of each picture for as long as the picture lives."""

    def __init__(
        self, placer: Callable[[], Placer], recogniser: Callable[[], Recogniser], shelf: Shelf
    ) -> None:
        """Each model is called before every use, and only then. It should keep what it loads."""
        self.placer, self._profiles, self.shelf = placer, Profiles(recogniser), shelf
        self._products = WeakKeyDictionary[View, "SeenProduct"]()
        self._backgrounds = WeakKeyDictionary[Picture, "SeenBackground"]()
        self._settings = WeakKeyDictionary[Picture, Setting | None]()
        self._scenes = WeakKeyDictionary[Scene, Scene]()
        self._angles = WeakKeyDictionary[View, float]()

    def read(self, scene: Scene) -> Scene:
        """With its `setting`, from the same look at the plate that places products on it."""
        if scene.setting:
            return scene
        if (plate := scene.plate) not in self._settings:
            self._settings[plate] = self._setting(plate)
        if not (setting := self._settings[plate]):
            return scene
        return self._scenes.setdefault(scene, replace(scene, setting=setting))

    def angle_of(self, view: View) -> float:
        """Degrees that its photo looks down at the product."""

        def read() -> Arrays:
            return {"angle": np.array(self.placer().angle_of(cutout_of(view)))}

        if view not in self._angles:
            self._angles[view] = self.shelf.kept(small_cutout(view), read)["angle"].item()
        return self._angles[view]

    def find(
        self,
        product: Product,
        background: Picture | Scene,
        count: int = 1,
        seed: int = 0,
        limits: Limits = Limits(),
        depth: Depth | None = None,
    ) -> Found:
        scene = background if isinstance(background, Scene) else Scene(background)
        masks = [mask for mask in (limits.forbidden, scene.keep_out) if mask is not None]
        limits = replace(limits, forbidden=np.logical_or.reduce(masks) if masks else None)
        if not scene.stage.spots:
            return self._by_models(product, scene, count, seed, limits, depth)
        profile, notes = self._profiles.of(product, needs_home=False)
        spots = [
            (spot.at, spot.frame_height_cm or self._scale_at(spot.at, scene, depth))
            for spot in scene.stage.spots[:count]
        ]
        found = on_spots(profile, scene, spots, limits.sides, limits.forbidden)
        return replace(found, notes=notes, stance=profile.stance)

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
        found = self.find(product, scene, MOST_PLACES if avoid else rank, seed)
        start = (rank - 1) % len(found.places)
        places = found.places[start:] + found.places[:start]
        fresh = [
            each for each in places if all(each.box.overlap(box) < SAME_PLACE for box in avoid)
        ]
        place = fresh[0] if fresh else places[len(avoid) % len(places)]
        repeats = not fresh or rank > len(places)
        flags = (*place.flags, NO_NEW_PLACE) if repeats else place.flags
        return Order(product, scene, place.box, seed, flags, found.notes, found.stance)

    def profile(self, product: Product, *, needs_home: bool) -> tuple[Profile, tuple[str, ...]]:
        """Also says what was assumed."""
        return self._profiles.of(product, needs_home=needs_home)

    def reading(self, scene: Scene) -> Reading | None:
        """None for a method that reads no surfaces."""
        return self._seen(scene, None).reading

    def _by_models(
        self,
        product: Product,
        scene: Scene,
        count: int,
        seed: int,
        limits: Limits,
        depth: Depth | None,
    ) -> Found:
        import torch

        from ftopnet_core.candidates import Constraints

        hero, profile, notes = product.hero, None, tuple[str, ...]()
        if self.placer().needs_profile:
            profile, notes = self._profiles.of(product, needs_home=True)
        placer = self.placer()  # Again: a host may have moved it away for the other model.
        if hero not in self._products:
            self._products[hero] = placer.see_product(cutout_of(hero), hero.aspect, profile)
        seen = replace(self._products[hero], profile=profile)
        forbidden = None if limits.forbidden is None else torch.from_numpy(limits.forbidden)
        background = self._seen(scene, depth)
        found = placer.place(seen, background, count, seed, Constraints(limits.sides, forbidden))
        places = [
            Place(
                Box.of_shares(box, scene.plate.size).fitted(hero.aspect),
                score,
                flags_for(doubts, profile),
            )
            for box, score, doubts in zip(
                found.boxes.tolist(), found.scores.tolist(), found.doubts, strict=True
            )
        ]
        return Found(places, found.heat.numpy(), notes, profile.stance if profile else None)

    def _seen(self, scene: Scene, depth: Depth | None) -> SeenBackground:
        """With what the depth map and then the stage say in place of the reading."""
        from carecom_core.scene.corrections import staged
        from ftopnet_core.reading.depth import with_depth

        placer, stage, seen = self.placer(), scene.stage, self._plain(scene.plate)
        if not (depth or _corrects_reading(stage)):
            return seen
        if not (placer.settles and seen.reading):
            raise UserError(
                "a depth map, or a stage's ruler, pitch, surfaces or unscaled spot, "
                "needs the method both or scene"
            )
        reading = with_depth(seen.reading, depth) if depth else seen.reading
        # FTOPNet saw none of that, so its proposals are left out.
        return replace(seen, reading=staged(reading, stage), encoded=None)

    def _setting(self, plate: Picture) -> Setting | None:
        def read() -> Arrays:
            reading = self._plain(plate).reading
            return arrays_of(reading) if reading else {}

        arrays = self.shelf.kept(_small(plate), read)
        return Setting.of(plate, arrays) if arrays else None

    def _plain(self, plate: Picture) -> SeenBackground:
        from carecom_core.imaging.tensors import to_batch

        if plate not in self._backgrounds:
            picture = to_batch([_small(plate)])[0]
            shape = plate.size[0] / plate.size[1]
            self._backgrounds[plate] = self.placer().see_background(picture, shape)
        return self._backgrounds[plate]

    def _scale_at(self, at: tuple[float, float], scene: Scene, depth: Depth | None) -> float:
        from carecom_core.scene.corrections import frame_height_cm

        reading = self._seen(scene, depth).reading
        assert reading
        return frame_height_cm(reading, at)


def _small(plate: Picture) -> Array:
    return in_srgb(plate.thumbnail(THUMBNAIL), plate.profile)


def _corrects_reading(stage: Stage) -> bool:
    return bool(stage.spots or stage.ruler or stage.surfaces) or stage.pitch is not None
