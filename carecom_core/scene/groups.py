"""Several products in one picture: at their true relative sizes, and each on ground of its own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from carecom_core.finishing.look import ReadPlate
from carecom_core.imaging.box import Box
from carecom_core.imaging.layers import Layer, Layers
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array
from carecom_core.products.facts import Facts
from carecom_core.products.product import Product, View
from carecom_core.renderers.contract import Order, Renderer
from carecom_core.scene.arranging import Wish, arrange, with_setting
from carecom_core.scene.facing import facing
from carecom_core.scene.placement import Limits, Placement
from carecom_core.scene.places import Place
from carecom_core.scene.scene import Scene
from carecom_core.support.errors import UserError
from ftopnet_core.profile import Profile

MOST_PRODUCTS = 5
GAP, OVERLAP = 0.15, 0.25
"""Between neighbours, as shares of the narrower one's width."""
SHORT = 0.7
"""A product below this share of its neighbour's height stands in front of it, and overlaps it."""
FORESHORTENING = 0.2
"""How far down the picture a step forward goes: the sine of a usual camera's pitch."""
MONTAGE_SIZE = 400


@dataclass(frozen=True)
class Stand:
    """A product's bounds in a group, in centimetres. y runs down."""

    left: float
    bottom: float
    width: float
    height: float

    @property
    def corners(self) -> tuple[float, float, float, float]:
        return self.left, self.bottom - self.height, self.left + self.width, self.bottom


def arranged(profiles: Sequence[Profile]) -> Array:
    """Their corners (N, 4) in centimetres from the top left. The tallest is in the middle."""
    tallest, *others = sorted(range(len(profiles)), key=lambda n: -profiles[n].height_cm)
    height, shape = profiles[tallest].height_cm, profiles[tallest].shape
    stands = {tallest: Stand(0, 0, height * shape, height)}
    ends = {1: stands[tallest], -1: stands[tallest]}
    for turn, index in enumerate(others):
        side = -1 if turn % 2 else 1
        stands[index] = ends[side] = _beside(ends[side], profiles[index], side)
    corners = np.array([stands[n].corners for n in range(len(profiles))])
    return corners - np.tile(corners[:, :2].min(axis=0), 2)


def _beside(neighbour: Stand, profile: Profile, side: int) -> Stand:
    height, width = profile.height_cm, profile.height_cm * profile.shape
    gap, bottom = GAP * min(width, neighbour.width), neighbour.bottom
    if profile.stance != "standing":
        bottom -= (neighbour.height - height) / 2
    elif height < SHORT * neighbour.height:
        # Each is taken to be as deep as its lesser side, so this step clears both footprints.
        depths = min(width, height) + min(neighbour.width, neighbour.height)
        gap, bottom = -OVERLAP * min(width, neighbour.width), bottom + FORESHORTENING * depths / 2
    left = neighbour.left + neighbour.width + gap if side > 0 else neighbour.left - gap - width
    return Stand(left, bottom, width, height)


def group_orders(
    products: Sequence[Product],
    scene: Scene,
    wish: Wish,
    mode: ReadPlate | None,
    placement: Placement,
) -> list[Order]:
    """From the back to the front. Products that belong on one surface stand together."""
    if not 2 <= len(products) <= MOST_PRODUCTS:
        raise UserError(f"a group has 2 to {MOST_PRODUCTS} products, and this has {len(products)}")
    box, (scene, _) = wish.box, with_setting(scene, wish, mode, placement)
    if scene.setting:
        products = [facing(each, scene, placement.angle_of) for each in products]
    together = bool(box or scene.stage.spots)
    known = [placement.profile(product, needs_home=not together) for product in products]
    parties = defaultdict(list)
    for index in sorted(range(len(products)), key=lambda n: -known[n][0].height_cm):
        parties[None if together else known[index][0].home].append(index)

    orders: list[Order] = []
    for members in parties.values():
        corners = arranged([known[n][0] for n in members])
        whole = _montage([products[n] for n in members], corners, known[members[0]][0])
        if box:
            place = Place(box.inside(scene.plate.size).fitted(whole.hero.aspect), 1, ())
        else:
            taken = [each.box.mask(scene.plate.size) > 0 for each in orders]
            limits = Limits(forbidden=np.logical_or.reduce(taken) if taken else None)
            place = placement.find(whole, scene, 1, wish.seed, limits).places[0]
        for index, own in zip(members, _boxes(corners, place.box), strict=True):
            notes = tuple(f"product {index + 1}: {note}" for note in known[index][1])
            product = replace(products[index], hero_is_named=True)
            order = arrange(product, scene, replace(wish, box=own), mode, placement)
            flags, notes = place.flags + order.flags, notes + order.notes
            orders.append(replace(order, flags=flags, notes=notes))
    return sorted(orders, key=lambda order: order.box.y2)


def render_group(renderer: Renderer, orders: Sequence[Order]) -> Layers:
    return Layers.of_group([renderer.render(order) for order in orders])


def _boxes(corners: Array, place: Box) -> list[Box]:
    shares = corners / np.tile(corners[:, 2:].max(axis=0), 2)
    return [Box.of_shares(each, place.size).moved(place.x1, place.y1) for each in shares.tolist()]


def _montage(products: Sequence[Product], corners: Array, tallest: Profile) -> Product:
    """The group as one product, which placement can find a place for."""
    width, height = corners[:, 2:].max(axis=0)
    frame = Box(0, 0, MONTAGE_SIZE, MONTAGE_SIZE).fitted(width / height)
    frame = Box(0, 0, *frame.size)
    canvas = Picture(
        np.zeros((*frame.size[::-1], 3), np.uint8), np.zeros(frame.size[::-1], np.uint8)
    )
    for product, box in zip(products, _boxes(corners, frame), strict=True):
        rgba = product.hero.cutout.rgba(box.size)
        Layer(box, rgba[..., :3], rgba[..., 3]).paint(canvas)
    assert canvas.alpha is not None
    view = View(canvas.pixels, canvas.alpha, frame, transparent=True)
    return Product((view,), facts=Facts(float(height), tallest.stance))
