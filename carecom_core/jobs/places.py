"""Where a job's pictures go. A reject's place is not offered again, and its remake stays put."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from carecom_core.imaging.flags import Flag
from carecom_core.jobs.decision import Spot
from carecom_core.jobs.job import Job
from carecom_core.jobs.record import Request
from carecom_core.jobs.store import Store
from carecom_core.jobs.tasks import Task
from carecom_core.products.product import Product
from carecom_core.renderers.contract import Order
from carecom_core.scene.arranging import Wish, arrange
from carecom_core.scene.scene import Scene
from carecom_core.scene.stage import StageLight
from carecom_core.support.files import folded

SAME_AGAIN = Flag("place", "this is the box that was rejected; give another box or view, or auto")


@dataclass(frozen=True)
class Shown:
    """One variant of a product on a background."""

    picture: str
    spot: Spot
    is_remake: bool


class Places:
    def __init__(self, job: Job, store: Store) -> None:
        self.job, self.store = job, store

    def order(self, task: Task, product: Product, scene: Scene) -> Order:
        item, frame, rejected = task.item, scene.plate.size, task.decision.rejected
        if (stage := item.touches.over(scene.stage)) != scene.stage:
            scene = replace(scene, stage=stage)
        if item.box:
            last = rejected[-1] if rejected and not self.job.renderer.generative else None
            order = self._arranged(task, product, scene, Wish(item.box, item.seed))
            fitted = Spot(corners=item.box.fitted(order.product.hero.aspect).corners, frame=frame)
            unchanged = last and (last.box, last.view) == (fitted, item.view)
            is_relit = task.item.light != StageLight()
            flags = (SAME_AGAIN,) if unchanged and not is_relit else ()
            return replace(order, flags=order.flags + flags)
        if held := _held(task):
            order = self._arranged(task, product, scene, Wish(held[0].on(frame), item.seed))
            return replace(order, flags=order.flags + held[1])

        variants = self._shown[_pair(item.picture, item.variant)]
        others = [shown for variant, shown in variants.items() if variant != item.variant]
        spots: list[Spot | None] = [each.spot for each in others if rejected or each.is_remake]
        if rejected:
            decisions = [task.decision, *(self.store.decision(each.picture) for each in others)]
            spots += [rejection.box for each in decisions for rejection in each.rejected]
        avoid = [spot.on(frame) for spot in spots if spot and spot.fits(frame)]
        order = self._arranged(task, product, scene, Wish(None, item.seed, item.place, avoid))
        spot = Spot(corners=order.box.corners, frame=frame)
        variants[item.variant] = Shown(item.picture, spot, bool(rejected))
        return order

    def _arranged(self, task: Task, product: Product, scene: Scene, wish: Wish) -> Order:
        renderer = self.job.renderer
        wish = replace(wish, light=task.item.light.over(renderer.light))
        return arrange(product, scene, wish, renderer.read_plate, self.job.placing.load())

    @cached_property
    def _shown(self) -> dict[str, dict[int, Shown]]:
        """For each product and background, by variant."""
        pairs: dict[str, dict[int, Shown]] = defaultdict(dict)
        for record in self.store.records():
            if record.spot:
                shown = Shown(record.picture, record.spot, record.rejections > 0)
                pairs[_pair(record.picture, record.variant)][record.variant] = shown
        return pairs


def needs_placement(task: Task) -> bool:
    return not (task.item.box or _held(task))


def _held(task: Task) -> tuple[Spot, tuple[Flag, ...]] | None:
    """The place of a remake that is drawn again for some other reason, and the doubts about it."""
    last, asked = task.last, task.request
    if not (last and last.request and last.spot and last.rejections):
        return None
    same = _grounds(last.request) == _grounds(asked)
    if not same or last.is_rejected_by(task.decision):
        return None
    return last.spot, tuple(flag for flag in last.flags if flag.kind == "place")


def _grounds(request: Request) -> tuple[object, ...]:
    """What a person would expect to move a product."""
    facts = filter(None, request.settings.get("facts", {}).values())
    return request.background, request.place, request.settings.get("stage"), *facts


def _pair(picture: str, variant: int) -> str:
    return folded(picture.removesuffix(f"_v{variant}") if variant > 1 else picture)
