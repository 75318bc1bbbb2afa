"""Making a job's pictures: the models' part, and then the part that any thread can do."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from datetime import datetime, timezone
from functools import lru_cache, partial
from itertools import islice

from carecom_core.imaging.files import TIFFS, encode_picture, encode_preview, read_picture
from carecom_core.imaging.layers import Layers
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import mix
from carecom_core.jobs.forms import encode_layers, encode_pictures, encode_thumbnail
from carecom_core.jobs.item import Item
from carecom_core.jobs.master import encode_master, read_master
from carecom_core.jobs.places import Places, needs_placement
from carecom_core.jobs.record import Record
from carecom_core.jobs.survey import Survey
from carecom_core.jobs.tasks import Export, Task
from carecom_core.products.cutting.cutter import all_views
from carecom_core.products.product import Product, View
from carecom_core.products.reading import Uncut, read_files
from carecom_core.scene.scene import Scene
from carecom_core.support.errors import UserError
from carecom_core.support.files import write_atomically

REFERENCE, PREVIEW = 900, 2000


class Maker:
    def __init__(self, survey: Survey) -> None:
        self.job, self.store, self._blank_record = survey.job, survey.store, survey.blank_record
        self._notes = survey.report.notes
        self._places = Places(self.job, self.store)
        self._tailored = lru_cache(2)(self.job.renderer.tailored)

    def load_models(self, tasks: list[Task]) -> None:
        """A model that cannot be loaded is the job's fault, not each item's."""
        if any(needs_placement(task) and not task.is_staged for task in tasks):
            self.job.placing.load().placer()
        if tasks:
            self.job.renderer.load()

    def read_files(self, item: Item) -> Uncut:
        hero_only = self.job.renderer.views == "hero" and not item.chooses_view
        return read_files(item.product, item.view, hero_only=hero_only)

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
        orders = [self._places.order(task, product, scene) for task, product, scene in batch]
        for task, order in zip(tasks, orders, strict=True):
            self._notes.update(f"{task.item.product_name}: {note}" for note in order.notes)
        tailoring = tasks[0].tailoring
        renderer = self._tailored(tailoring) if tailoring else self.job.renderer
        rests = renderer.begin(orders)
        spent = (time.monotonic() - started) / len(batch)
        return [
            partial(self._complete, task, order.scene.plate, rest, spent)
            for task, order, rest in zip(tasks, orders, rests, strict=True)
        ]

    def export(self, export: Export, scene: Future[Scene] | None) -> Record:
        """`scene` is given if the export uses the master."""
        files: dict[str, bytes] = {}
        if export.original:
            files |= encode_pictures(export.files, read_picture(self.job.out / export.original))
        if scene:
            layers, plate = read_master(self.store.master_path(export.record)), scene.result().plate
            files |= encode_layers(export.files, layers, plate)
            if not export.original:
                files |= encode_pictures(export.files, layers.onto(plate))
        self.store.add(export.record, files)
        return export.record

    def _complete(
        self, task: Task, background: Picture, rest: Callable[[], Layers], spent: float
    ) -> Record:
        started, layers = time.monotonic(), rest()
        picture = layers.onto(background)
        files = encode_pictures(task.files, picture) | encode_layers(task.files, layers, background)
        record = self._blank_record(task.item)
        record.request, record.rejections = task.request, len(task.decision.rejected)
        record.box, record.frame = layers.box.corners, background.size
        record.flags, record.notes = list(layers.flags), list(background.notes)
        record.enlargement = round(layers.enlargement, 3)
        record.seconds = round(spent + time.monotonic() - started, 3)
        record.finished = datetime.now(timezone.utc).isoformat(timespec="seconds")
        self.store.commit(
            record, files, encode_thumbnail(picture), encode_master(layers, background)
        )
        self._keep_preview(record, files, picture)
        return record

    def _keep_preview(self, record: Record, files: Iterable[str], picture: Picture) -> None:
        if any(name.endswith(TIFFS) for name in files):
            content = encode_preview(picture, PREVIEW)
            with self.store.lock:
                write_atomically(self.store.preview_path(record.picture), content)
