"""Running a job. Models stay on the calling thread; decoding and encoding overlap with them."""

import errno
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import groupby, repeat
from pathlib import Path
from typing import NoReturn

from carecom_core.jobs.batches import batches, blocks, product_key, room_for
from carecom_core.jobs.item import Item
from carecom_core.jobs.job import Job
from carecom_core.jobs.maker import Maker
from carecom_core.jobs.record import Record
from carecom_core.jobs.report import Report
from carecom_core.jobs.review import write_review
from carecom_core.jobs.running import reporting
from carecom_core.jobs.source import without_folders
from carecom_core.jobs.survey import Survey
from carecom_core.jobs.tasks import Export, Task
from carecom_core.products.product import Product
from carecom_core.scene.scene import Scene, read_scene
from carecom_core.support.errors import JobError, UserError

Reading = tuple[Task, Future[Product], Future[Scene]]
SHEET_EVERY, SHEET_SHARE = 10.0, 0.02
"""The least seconds between two sheets during a run, and the most of its time that they take."""
FROM_A_FILE = "the new format was saved from the file that is there, with any retouching or loss"


def run(
    job: Job,
    progress: Callable[[int, int], None] = lambda done, total: None,
    share: tuple[int, int] = (0, 1),
) -> Report:
    """Make what is due. `share` is this process's rank and the number of processes."""
    return Runner(job, progress).run(_share_of(job, *share))


def _share_of(job: Job, rank: int, processes: int) -> list[Item]:
    """A pair's variants stay together, since each is placed with the others in mind."""
    pairs: dict[tuple[Path, Path], list[Item]] = {}
    for item in job.plan.items:
        pairs.setdefault((item.product, item.background), []).append(item)
    groups = list(pairs.values())
    if job.renderer.views == "hero":  # Then backgrounds cost more to read than products.
        groups.sort(key=lambda group: group[0].background)
    mine = groups[rank * len(groups) // processes : (rank + 1) * len(groups) // processes]
    return [item for group in mine for item in group]


class Runner:
    def __init__(self, job: Job, progress: Callable[[int, int], None]) -> None:
        self.job, self.progress, self.survey = job, progress, Survey(job, dry=False)
        self.store, self.report = self.survey.store, self.survey.report
        self.maker = Maker(self.survey)
        self.workers = min(8, os.cpu_count() or 1) + 1  # One is usually waiting for the disk.
        self.pending: deque[tuple[Task | Export, Future[Record]]] = deque()
        self.done = self.total = 0
        self._sheet_due = 0.0

    def run(self, items: list[Item]) -> Report:
        try:
            self.store.open()
            with reporting(self.store) as self._tell_others:
                return self._run(items)
        except (UserError, OSError) as error:
            if not _disk_is_full(error):
                raise
            raise UserError(
                f"{self.job.out}: the disk is full. What was finished is safe; "
                "make room and run the job again"
            ) from error

    def _run(self, items: list[Item]) -> Report:
        pool = ThreadPoolExecutor(self.workers)
        try:
            tasks, exports, bad = self.survey.sort(items)
            for item, cause in bad:
                self._fail(item, cause)
            self.total = len(tasks) + len(exports)
            self.maker.load_models(tasks)
            self._run_exports(exports, pool)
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

    def _run_exports(self, exports: list[Export], pool: ThreadPoolExecutor) -> None:
        exports.sort(key=lambda export: export.item.background)
        scenes = _read_ahead([each.item.background for each in exports if each.uses_master], pool)
        for export in exports:
            self._settle(keep=min(self.workers + 1, room_for(export)))
            scene = next(scenes) if export.uses_master else None
            self.pending.append((export, pool.submit(self.maker.export, export, scene)))
        self._settle(keep=0)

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
        except JobError:
            raise
        except Exception as error:
            rests = [partial(_raise, error)] if len(batch) == 1 else []
        if rests:
            for (task, _, _), rest in zip(batch, rests, strict=True):
                self.pending.append((task, pool.submit(rest)))
        else:  # Just one of them may be bad, or the card may have room for no more.
            for one in batch:
                self._start([one], pool)

    def _settle(self, keep: int) -> None:
        """Wait until at most `keep` pictures are in flight."""
        while len(self.pending) > keep or (self.pending and self.pending[0][1].done()):
            work, future = self.pending.popleft()
            try:
                record = future.result()
            except Exception as error:  # One bad item must not end a night's run.
                if _disk_is_full(error):
                    raise
                self._fail(work.item, str(error) if isinstance(error, UserError) else repr(error))
            else:
                self._count(work, record)
            self.done += 1
            self._announce()

    def _announce(self) -> None:
        """The sheet is renewed now and then, so that a killed run has one."""
        self._tell_others(self.done, self.total)
        if self.done < self.total and (started := time.monotonic()) > self._sheet_due:
            write_review(self.store)
            spent = time.monotonic() - started
            self._sheet_due = started + max(SHEET_EVERY, spent / SHEET_SHARE)
        self.progress(self.done, self.total)

    def _count(self, work: Task | Export, record: Record) -> None:
        if isinstance(work, Export):
            self.report.exported += 1
            if work.original:
                self.report.remark(record.picture, FROM_A_FILE)
            return
        self.report.made += 1
        self.report.notes.update(f"{work.item.background}: {note}" for note in record.notes)
        if record.flags:
            self.report.flagged[work.files[0]] = [flag.message for flag in record.flags]

    def _fail(self, item: Item, cause: str) -> None:
        self.report.failed[self.job.files(item)[0]] = cause
        inputs = filter(None, (item.product, item.background, item.adapter))
        stored = without_folders(cause, [self.job.out, *(path.parent for path in inputs)])
        with suppress(UserError):  # The report has the cause even if no record can be written.
            self.store.fail(self.survey.blank_record(item), stored)


def _raise(error: Exception) -> NoReturn:
    raise error


def _read_ahead(paths: list[Path], pool: ThreadPoolExecutor) -> Iterator[Future[Scene]]:
    """The scene of each path. A run of one path is read once, while the run before is in use."""
    runs = [(path, len(list(run))) for path, run in groupby(paths)]
    reads = (pool.submit(read_scene, path) for path, _ in runs)
    upcoming = next(reads)
    for _, length in runs:
        current, upcoming = upcoming, next(reads, upcoming)
        yield from repeat(current, length)


def _disk_is_full(error: BaseException | None) -> bool:
    while error and not isinstance(error, OSError):
        error = error.__cause__
    return isinstance(error, OSError) and error.errno in {errno.ENOSPC, errno.EDQUOT}
