"""Running a job. Models stay on the calling thread; decoding and encoding overlap with them."""

import errno
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import groupby, repeat
from pathlib import Path
from typing import NoReturn

from carecom_core.imaging.files import read_picture
from carecom_core.jobs.batches import batches, blocks, product_key, room_for
from carecom_core.jobs.item import Item
from carecom_core.jobs.job import Job, Report
from carecom_core.jobs.maker import Maker
from carecom_core.jobs.record import Record
from carecom_core.jobs.review import write_review
from carecom_core.jobs.survey import Survey, Task, blank_record
from carecom_core.products.product import Product
from carecom_core.scene.scene import Scene
from carecom_core.support.errors import UserError

Reading = tuple[Task, Future[Product], Future[Scene]]


def run(
    job: Job,
    progress: Callable[[int, int], None] = lambda done, total: None,
    share: tuple[int, int] = (0, 1),
) -> Report:
    """Make what is due. `share` is this process's rank and the number of processes."""
    rank, processes = share
    items = job.items
    if job.renderer.views == "hero":  # Then backgrounds cost more to read than products.
        items = sorted(items, key=lambda item: item.background)
    mine = items[rank * len(items) // processes : (rank + 1) * len(items) // processes]
    return Runner(job, progress).run(mine)


class Runner:
    def __init__(self, job: Job, progress: Callable[[int, int], None]) -> None:
        self.job, self.progress, self.survey = job, progress, Survey(job, dry=False)
        self.store, self.report = self.survey.store, self.survey.report
        self.maker = Maker(job, self.store)
        self.workers = min(8, os.cpu_count() or 1) + 1  # One is usually waiting for the disk.
        self.pending: deque[tuple[Item, Future[Record]]] = deque()
        self.done = self.total = 0

    def run(self, items: list[Item]) -> Report:
        self.store.open()
        tasks, bad = self.survey.sort(items)
        for item, cause in bad:
            self._fail(item, cause)
        self.total = len(tasks)
        self.maker.load_models(tasks)
        pool = ThreadPoolExecutor(self.workers)
        try:
            for block in blocks(tasks):
                self._run_block(block, pool)
        except BaseException:
            pool.shutdown(cancel_futures=True)
            with suppress(UserError):  # A second failure must not hide the first.
                write_review(self.store)
            raise
        pool.shutdown()
        write_review(self.store)
        return self.report

    def _run_block(self, block: list[Task], pool: ThreadPoolExecutor) -> None:
        ordered = list(batches(block, self.job.renderer.batch_size))
        scenes = _read_ahead([t.item.background for batch in ordered for t in batch], pool)
        items = {product_key(task): task.item for task in block}
        readings = [pool.submit(self.maker.read_files, item) for item in items.values()]
        cut = zip(items.items(), readings, self.maker.cut_out(readings), strict=True)
        products = {
            key: pool.submit(self.maker.product, item, reading, views)
            for (key, item), reading, views in cut
        }
        for batch in ordered:
            self._settle(keep=min(self.workers + 1, room_for(batch[0])))
            self._start([(t, products[product_key(t)], next(scenes)) for t in batch], pool)
        self._settle(keep=0)

    def _start(self, batch: list[Reading], pool: ThreadPoolExecutor) -> None:
        try:
            rests = self.maker.begin([(task, p.result(), b.result()) for task, p, b in batch])
        except Exception as error:
            rests = [partial(_raise, error)] if len(batch) == 1 else []
        if rests:
            for (task, _, _), rest in zip(batch, rests, strict=True):
                self.pending.append((task.item, pool.submit(rest)))
        else:  # Just one of them may be bad, or the card may have room for no more.
            for one in batch:
                self._start([one], pool)

    def _settle(self, keep: int) -> None:
        """Wait until at most `keep` pictures are in flight."""
        while len(self.pending) > keep or (self.pending and self.pending[0][1].done()):
            item, future = self.pending.popleft()
            try:
                record = future.result()
            except Exception as error:  # One bad item must not end a night's run.
                if _disk_is_full(error):
                    raise UserError(
                        f"{self.job.out}: the disk is full. What was finished is safe; "
                        "make room and run the job again"
                    ) from error
                self._fail(item, str(error) if isinstance(error, UserError) else repr(error))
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


def _raise(error: Exception) -> NoReturn:
    raise error


def _read_scene(path: Path) -> Scene:
    return Scene(read_picture(path))


def _read_ahead(paths: list[Path], pool: ThreadPoolExecutor) -> Iterator[Future[Scene]]:
    """The scene of each path. A run of one path is read once, while the run before is in use."""
    runs = [(path, len(list(run))) for path, run in groupby(paths)]
    reads = (pool.submit(_read_scene, path) for path, _ in runs)
    upcoming = next(reads)
    for _, length in runs:
        current, upcoming = upcoming, next(reads, upcoming)
        yield from repeat(current, length)


def _disk_is_full(error: BaseException | None) -> bool:
    while error and not isinstance(error, OSError):
        error = error.__cause__
    return isinstance(error, OSError) and error.errno in {errno.ENOSPC, errno.EDQUOT}
