"""Running a job. Models stay on the calling thread; decoding and encoding overlap with them."""

import errno
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timezone
from functools import partial
from itertools import groupby
from pathlib import Path

from carecom_core.finishing.export import layer_files
from carecom_core.finishing.layers import Layers
from carecom_core.imaging.files import encode_picture, read_picture
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import mix
from carecom_core.imaging.product import Product
from carecom_core.imaging.product_files import read_product
from carecom_core.jobs.item import Item
from carecom_core.jobs.job import Job, Report
from carecom_core.jobs.record import Record
from carecom_core.jobs.review import write_review
from carecom_core.jobs.survey import Survey, Task, blank_record
from ftopnet_core.support.errors import UserError
from ftopnet_core.support.files import write_atomically

PRODUCT_MEMORY = 1_200_000_000
"""Products are held in blocks of about this many bytes; each block decodes the backgrounds once."""
PIXELS_IN_FLIGHT = 100_000_000
THUMBNAIL, REFERENCE = 320, 900

ProductKey = tuple[Path, str | None]


def run(
    job: Job,
    progress: Callable[[int, int], None] = lambda done, total: None,
    share: tuple[int, int] = (0, 1),
) -> Report:
    """Make what is due. `share` is this process's rank and the number of processes."""
    rank, processes = share
    # A generative job's cost is in its products; an exact one's is in decoding backgrounds.
    items = (
        job.items if job.tools.generative else sorted(job.items, key=lambda item: item.background)
    )
    mine = items[rank * len(items) // processes : (rank + 1) * len(items) // processes]
    return Runner(job, progress).run(mine)


class Runner:
    def __init__(self, job: Job, progress: Callable[[int, int], None]) -> None:
        self.job, self.progress, self.survey = job, progress, Survey(job, train=True)
        self.store, self.report = self.survey.store, self.survey.report
        self.workers = min(8, os.cpu_count() or 1)
        self.pending: deque[tuple[Item, Future[Record]]] = deque()
        self.done = self.total = 0

    def run(self, items: list[Item]) -> Report:
        self.store.open()
        tasks, bad = self.survey.sort(items)
        for item, cause in bad:
            self._fail(item, cause)
        self.total = len(tasks)
        pool = ThreadPoolExecutor(self.workers)
        try:
            for block in _blocks(tasks):
                self._run_block(block, pool)
        finally:
            pool.shutdown(cancel_futures=True)
            with suppress(UserError if sys.exc_info()[0] else ()):  # Do not hide why it stopped.
                write_review(self.store)
        return self.report

    def _run_block(self, tasks: list[Task], pool: ThreadPoolExecutor) -> None:
        tasks = sorted(tasks, key=lambda task: task.item.background)
        groups = [
            (path, list(group)) for path, group in groupby(tasks, lambda t: t.item.background)
        ]
        upcoming = pool.submit(read_picture, groups[0][0])
        products = {
            key: pool.submit(self._read_product, item)
            for key, item in {_key(t.item): t.item for t in tasks}.items()
        }
        for index, (path, group) in enumerate(groups):
            background = upcoming
            if index + 1 < len(groups):
                upcoming = pool.submit(read_picture, groups[index + 1][0])
            width, height = self.survey.inputs.size(path)
            for task in group:
                self._settle(keep=min(self.workers + 1, PIXELS_IN_FLIGHT // (width * height)))
                try:
                    work = self._prepare(
                        task, products[_key(task.item)].result(), background.result()
                    )
                except UserError as error:
                    work = partial(_raise, error)
                self.pending.append((task.item, pool.submit(work)))
        self._settle(keep=0)

    def _read_product(self, item: Item) -> Product:
        product = read_product(item.product, item.view, hero_only=not self.job.tools.generative)
        rgba = product.hero.cutout.thumbnail(REFERENCE)
        reference = Picture(mix(0.8, rgba[..., :3], rgba[..., 3]), profile=product.hero.profile)
        with self.store.locked():
            write_atomically(
                self.store.thumbnail_path(item.product_name), encode_picture(reference, "jpg")
            )
        return product

    def _prepare(self, task: Task, product: Product, background: Picture) -> Callable[[], Record]:
        """Do the models' part now, and return the rest for a worker."""
        started, item, tools = time.monotonic(), task.item, self.job.tools
        if (box := item.box) is None:
            places = tools.placement().find(product, background, item.place, item.seed).places
            place = places[(item.place - 1) % len(places)]
            box = place.box
        doubts = () if item.box else place.flags
        render = partial(tools.renderer(item.adapter).render, product, background, box, item.seed)
        drawn, spent = render() if tools.generative else None, time.monotonic() - started

        def work() -> Record:
            resumed = time.monotonic()
            return self._write(
                task, background, (drawn or render()).flagged(*doubts), resumed - spent
            )

        return work

    def _write(self, task: Task, background: Picture, layers: Layers, started: float) -> Record:
        job, picture = self.job, layers.onto(background)
        contents = [encode_picture(picture, job.format)]
        contents += layer_files(layers, background, job.layers).values() if job.layers else ()
        small = Picture(picture.thumbnail(THUMBNAIL), profile=picture.profile)
        record = blank_record(job, task.item)
        if task.item.remake and (old := self.store.record(record.output)) and old.request:
            record.rejected = sorted({*old.rejected, old.request.key})
        record.request, record.box = task.request, layers.box.corners
        record.flags, record.notes = list(layers.flags), list(background.notes)
        record.enlargement, record.seconds = (
            round(layers.enlargement, 3),
            round(time.monotonic() - started, 3),
        )
        record.finished = datetime.now(timezone.utc).isoformat(timespec="seconds")
        files = dict(zip(job.files(task.item), contents, strict=True))
        self.store.commit(record, files, encode_picture(small, "jpg"))
        return record

    def _settle(self, keep: int) -> None:
        """Wait until at most `keep` pictures are in flight."""
        while len(self.pending) > keep or (self.pending and self.pending[0][1].done()):
            item, future = self.pending.popleft()
            try:
                record = future.result()
            except (UserError, OSError) as error:
                if _disk_is_full(error):
                    raise UserError(
                        f"{self.job.out}: the disk is full. What was finished is safe; "
                        "make room and run the job again"
                    ) from error
                self._fail(item, str(error))
            else:
                self.report.made += 1
                self.report.notes |= {f"{item.background}: {note}" for note in record.notes}
                if record.flags:
                    self.report.flagged[record.output] = [flag.message for flag in record.flags]
            self.done += 1
            self.progress(self.done, self.total)

    def _fail(self, item: Item, cause: str) -> None:
        record = blank_record(self.job, item)
        self.report.failed[record.output] = cause
        with suppress(UserError):  # The report has the cause even if no record can be written.
            self.store.fail(record, cause)


def _key(item: Item) -> ProductKey:
    return item.product, item.view


def _blocks(tasks: list[Task]) -> Iterator[list[Task]]:
    by_product: dict[ProductKey, list[Task]] = {}
    for task in tasks:
        by_product.setdefault(_key(task.item), []).append(task)
    block: list[Task] = []
    memory = 0
    for group in by_product.values():
        if block and memory + group[0].memory > PRODUCT_MEMORY:
            yield block
            block, memory = [], 0
        block += group
        memory += group[0].memory
    if block:
        yield block


def _raise(error: UserError) -> Record:
    raise error


def _disk_is_full(error: BaseException | None) -> bool:
    while error and not isinstance(error, OSError):
        error = error.__cause__
    return isinstance(error, OSError) and error.errno in {errno.ENOSPC, errno.EDQUOT}
