"""From a product and a scene to an order: what is read of the plate, which view, and where."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from carecom_core.finishing.look import ReadPlate
from carecom_core.imaging.box import Box
from carecom_core.products.product import Product
from carecom_core.renderers.contract import Order
from carecom_core.scene.facing import facing, tallness_of, view_flags
from carecom_core.scene.placement import Placement
from carecom_core.scene.scene import Scene
from carecom_core.scene.stage import Stage, StageLight
from carecom_core.support.hub import MissingModel

UNREAD = "the plate's light was not read, so it is soft and from above"
REMEDY = "--read-plate always reads it, and a stage or --shadow-direction can give it"
TOO_PLAIN = "it is too plain to show any, and a stage or --shadow-direction can give it"


@dataclass(frozen=True)
class Wish:
    """What is asked of one picture, besides its product and its scene."""

    box: Box | None = None
    seed: int = 0
    rank: int = 1
    avoid: Sequence[Box] = ()
    light: StageLight = StageLight()


def may_read(mode: ReadPlate | None, stage: Stage) -> bool:
    """Whether a plate is read if it can be. A view is then chosen for it."""
    return mode == "always" or (mode == "auto" and (stage.read_plate or not stage.places_alone))


def arrange(
    product: Product, scene: Scene, wish: Wish, mode: ReadPlate | None, models: Placement
) -> Order:
    """`mode` is the renderer's `read_plate`."""
    scene, why_unread = with_setting(scene, wish, mode, models)
    is_read = scene.setting is not None and may_read(mode, scene.stage)
    chosen = facing(product, scene, models.angle_of) if is_read else product
    if wish.box:
        order = Order(chosen, scene, wish.box, wish.seed)
    else:
        order = models.order(chosen, scene, wish.seed, wish.rank, wish.avoid)

    notes = list(order.notes)
    if chosen is not product:
        notes.append(f"view {chosen.hero_index + 1} suits some plates best; --view names another")
    if why_unread and wish.light.over(scene.stage.light).shadow_direction is None:
        notes.append(f"{UNREAD}; {why_unread}")
    if is_read:
        flags = order.flags + view_flags(order, models.angle_of)
        order = replace(order, flags=flags, tallness=tallness_of(chosen, models.angle_of))
    return replace(order, notes=tuple(notes), light=wish.light)


def with_setting(
    scene: Scene, wish: Wish, mode: ReadPlate | None, models: Placement
) -> tuple[Scene, str | None]:
    """Also says why it was not read, if the renderer could have used that."""
    if scene.setting or mode in {None, "never"}:
        return scene, None
    if mode == "auto" and not scene.tones.evidence:
        return scene, TOO_PLAIN
    may_download = mode == "always" or scene.stage.read_plate or not wish.box
    if not may_read(mode, scene.stage) or (not may_download and models.shelf.needs_download):
        return scene, REMEDY
    try:
        scene = models.read(scene)
    except MissingModel as error:
        return scene, str(error)
    return scene, None if scene.setting else "the method both or scene reads it"
