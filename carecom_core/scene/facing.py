"""Choosing the view of a product whose angle suits a scene's camera."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from carecom_core.imaging.flags import Flag
from carecom_core.imaging.pixels import Array
from carecom_core.products.product import Product, View
from carecom_core.renderers.contract import Order
from carecom_core.scene.camera import Camera
from carecom_core.scene.scene import Scene
from ftopnet_core.light import TOP_DOWN

USUAL_ROW = 0.7
"""Of the plate's height: where products mostly stand."""
HEROS_LEAD = 6.0
"""Degrees by which another view must suit better than the first, which is usually the best photo."""
SAME_HEIGHT = 17.0
"""Degrees. Views from one height differ by as much, and the first is likeliest to show the front."""
USUAL_ANGLE, GAIN, GAIN_AMONG_VIEWS = 37.0, 1.2, 1.4
FROM_THE_SIDE, FROM_ABOVE = 35.0, 60.0
TOLERANCE = 40.0
"""Degrees. Beyond this a view plainly does not suit."""


def facing(product: Product, scene: Scene, angle_of: Callable[[View], float]) -> Product:
    """With the best view as its hero, unless one was named."""
    is_named = product.hero_is_named or product.hero_index
    if is_named or len(product.views) == 1 or product.facts.stance == "hanging":
        return product
    angles = _angles(product, angle_of)
    misses = np.abs(angles - _wanted(scene))
    misses[1:][np.abs(angles[1:] - angles[0]) < SAME_HEIGHT] = np.inf
    misses[0] -= HEROS_LEAD
    best = int(misses.argmin())
    return _with_hero(product, best) if best else product


def tallness_of(product: Product, angle_of: Callable[[View], float]) -> float | None:
    """Its height over its width, which a view from the side tells of a hero from above."""
    angles = _angles(product, angle_of)
    if angles[product.hero_index] < FROM_ABOVE or angles.min() > FROM_THE_SIDE:
        return None
    return 1 / product.views[int(angles.argmin())].aspect


def view_flags(order: Order, angle_of: Callable[[View], float]) -> tuple[Flag, ...]:
    """On a flat lay any view passes, as the product on its back, unless it is known to stand."""
    hero, stance = order.product.hero, order.product.facts.stance or order.stance
    wanted = _wanted(order.scene)
    if hero.is_card or stance == "hanging" or (wanted > TOP_DOWN and stance != "standing"):
        return ()
    if abs((angle := angle_of(hero)) - wanted) <= TOLERANCE:
        return ()
    message = (
        f"the view does not suit: the camera looks down by about {wanted:.0f} degrees, "
        f"and the product's photo by about {angle:.0f}; add or name a view from that height"
    )
    return (Flag("view", message),)


def _wanted(scene: Scene) -> float:
    assert scene.pitch is not None
    size = scene.plate.size
    return min(max(Camera(size, scene.pitch).angle_at(USUAL_ROW * size[1]), 0), 90)


def _angles(product: Product, angle_of: Callable[[View], float]) -> Array:
    """Estimates for things that the model never saw shrink towards the middle. This undoes it."""
    angles = np.array(list(map(angle_of, product.views)))
    mean = angles.mean()
    spread = USUAL_ANGLE + GAIN * (mean - USUAL_ANGLE) + GAIN_AMONG_VIEWS * (angles - mean)
    return np.asarray(spread)


def _with_hero(product: Product, index: int) -> Product:
    """A height is that of the first hero's picture. The width is what two views have in common."""
    facts = product.facts
    if facts.height_cm:
        facts = replace(
            facts, height_cm=facts.height_cm * product.hero.aspect / product.views[index].aspect
        )
    return replace(product, hero_index=index, facts=facts)
