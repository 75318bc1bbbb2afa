"""Running a job. Models stay on the calling thread; decoding and encoding overlap with them."""

import errno
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from carecom_core.imaging.files import read_picture
from carecom_core.jobs.item import Item
from carecom_core.jobs.job import Job, Report
from carecom_core.jobs.maker import Maker
from carecom_core.jobs.record import Record
from carecom_core.jobs.review import write_review
from carecom_core.jobs.survey import Survey, Task, blank_record
from ftopnet_core.support.errors import UserError

PRODUCT_MEMORY = 1_200_000_000
"""Products are held in blocks of about this many bytes; each block decodes the backgrounds once."""
PIXELS_IN_FLIGHT = 100_000_000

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
            for block in _blocks(tasks):
                self._run_block(block, pool)
        except BaseException:
            pool.shutdown(cancel_futures=True)
            with suppress(UserError):  # A second failure must not hide the first.
                write_review(self.store)
            raise
        pool.shutdown()
        write_review(self.store)
        return self.report

    def _run_block(self, tasks: list[Task], pool: ThreadPoolExecutor) -> None:
        tasks = sorted(tasks, key=lambda task: task.item.background)
        groups = [
            (path, list(group)) for path, group in groupby(tasks, lambda t: t.item.background)
        ]
        upcoming = pool.submit(read_picture, groups[0][0])
        products = {
            key: pool.submit(self.maker.read_product, item)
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
                    product = products[_key(task.item)].result()
                    outcome = pool.submit(self.maker.begin(task, product, background.result()))
                except Exception as error:
                    outcome = Future()
                    outcome.set_exception(error)
                self.pending.append((task.item, outcome))
        self._settle(keep=0)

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


def _disk_is_full(error: BaseException | None) -> bool:
    while error and not isinstance(error, OSError):
        error = error.__cause__
    return isinstance(error, OSError) and error.errno in {errno.ENOSPC, errno.EDQUOT}
