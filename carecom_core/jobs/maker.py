"""Making a job's pictures: the models' part, and then the part that any thread can do."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from datetime import datetime, timezone
from functools import lru_cache, partial
from itertools import islice

from carecom_core.imaging.export import layer_files
from carecom_core.imaging.files import encode_picture
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import mix
from carecom_core.jobs.item import Item
from carecom_core.jobs.job import Job
from carecom_core.jobs.record import Record
from carecom_core.jobs.store import Store
from carecom_core.jobs.survey import Task, blank_record
from carecom_core.products.cutting.cutter import all_views
from carecom_core.products.product import Product, View
from carecom_core.products.reading import Uncut, read_files
from carecom_core.renderers.contract import Order
from carecom_core.scene.scene import Scene
from carecom_core.support.errors import UserError
from carecom_core.support.files import write_atomically

THUMBNAIL, REFERENCE = 320, 900


class Maker:
    def __init__(self, job: Job, store: Store) -> None:
        self.job, self.store = job, store
        self._tailored = lru_cache(2)(job.renderer.tailored)

    def load_models(self, tasks: list[Task]) -> None:
        """A model that cannot be loaded is the job's fault, not each item's."""
        if any(task.item.box is None for task in tasks):
            self.job.placing.load()
        if tasks:
            self.job.renderer.load()

    def read_files(self, item: Item) -> Uncut:
        return read_files(item.product, item.view, hero_only=self.job.renderer.views == "hero")

    def cut_out(self, readings: Sequence[Future[Uncut]]) -> list[list[View | UserError]]:
        """The views of each product, all under one progress bar. One that was not read has none."""
        sources = [[] if each.exception() else each.result().sources for each in readings]
        outcomes = iter(self.job.cutter.attempt([one for some in sources for one in some]))
        return [list(islice(outcomes, len(some))) for some in sources]

    def product(self, item: Item, reading: Future[Uncut], views: list[View | UserError]) -> Product:
        """Also writes the view that the review sheet shows beside its pictures."""
        product = reading.result().product(all_views(views))
        rgba = product.hero.cutout.thumbnail(REFERENCE)
        reference = Picture(mix(0.8, rgba[..., :3], rgba[..., 3]), profile=product.hero.profile)
        content = encode_picture(reference, "jpg")
        with self.store.lock:
            write_atomically(self.store.thumbnail_path(item.product_name), content)
        return product

    def begin(self, batch: Sequence[tuple[Task, Product, Scene]]) -> list[Callable[[], Record]]:
        """Do the models' part now, for tasks that share an adapter, and return the rest of each."""
        started, tasks = time.monotonic(), [task for task, _, _ in batch]
        orders = [self._order(task.item, product, scene) for task, product, scene in batch]
        tailoring = tasks[0].item.adapter
        renderer = self._tailored(tailoring) if tailoring else self.job.renderer
        rests = renderer.begin(orders)
        spent = (time.monotonic() - started) / len(batch)
        return [
            partial(self._complete, task, order.scene.plate, rest, spent)
            for task, order, rest in zip(tasks, orders, rests, strict=True)
        ]

    def _order(self, item: Item, product: Product, scene: Scene) -> Order:
        if item.box:
            return Order(product, scene, item.box, item.seed)
        return self.job.placing.load().order(product, scene, item.seed, item.place)

    def _complete(
        self, task: Task, background: Picture, rest: Callable[[], Layers], spent: float
    ) -> Record:
        job, started, layers = self.job, time.monotonic(), rest()
        picture = layers.onto(background)
        contents = [encode_picture(picture, job.format)]
        contents += layer_files(layers, background, job.layers).values() if job.layers else ()
        small = Picture(picture.thumbnail(THUMBNAIL), profile=picture.profile)
        record = blank_record(job, task.item)
        if task.item.remake and (old := self.store.record(record.output)) and old.request:
            record.rejected = sorted({*old.rejected, old.request.key})
        record.request, record.box = task.request, layers.box.corners
        record.flags, record.notes = list(layers.flags), list(background.notes)
        record.enlargement = round(layers.enlargement, 3)
        record.seconds = round(spent + time.monotonic() - started, 3)
        record.finished = datetime.now(timezone.utc).isoformat(timespec="seconds")
        files = dict(zip(job.files(task.item), contents, strict=True))
        self.store.commit(record, files, encode_picture(small, "jpg"))
        return record
