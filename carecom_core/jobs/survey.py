"""Sorting a job's items into done, due and bad, without loading a model."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from carecom_core.imaging.files import read_picture
from carecom_core.jobs.inputs import Inputs
from carecom_core.jobs.item import Item
from carecom_core.jobs.job import Job, Report
from carecom_core.jobs.record import Record, Request
from carecom_core.jobs.store import State, Store
from carecom_core.products.listing import listed_facts
from carecom_core.products.reading import read_product, read_source
from carecom_core.renderers.contract import Commission
from carecom_core.support.errors import UserError

BYTES_PER_PIXEL = 16
"""About what a view and its cut-out take in memory."""


@dataclass(frozen=True)
class Task:
    item: Item
    request: Request
    views: int
    memory: int
    """Bytes that the product takes."""
    pixels: int
    """The background's."""


class Survey:
    def __init__(self, job: Job, *, dry: bool) -> None:
        self.job, self.store, self.report = job, Store(job.out), Report()
        self.inputs = Inputs(job.permit, all_views=job.renderer.views == "all")
        self._dry, self._tailoring = dry, cache(self._find_tailoring)

    def sort(self, items: Iterable[Item]) -> tuple[list[Task], list[tuple[Item, str]]]:
        """What is due, and what is bad with the reason. The rest is counted in the report."""
        due, bad = [], []
        settings, placement = self.job.renderer.identity, self.job.placing.identity
        for listed in items:
            names = self.job.files(listed)
            try:
                item = replace(listed, adapter=self._tailoring(listed.product, listed.adapter))
                request = self.inputs.request(item, settings, placement)
                state = self.store.state(self.store.record(names[0]), request, names)
                if state is State.DUE:
                    due.append(self._task(item, request))
                elif state is State.RETOUCHED:
                    self.report.retouched.append(names[0])
                else:
                    self.report.done_before += 1
            except (UserError, OSError) as error:
                bad.append((listed, str(error)))
        return due, bad

    def _find_tailoring(self, product: Path, named: Path | None) -> Path | None:
        renderer, digests = self.job.renderer, self.inputs.view_digests(product)
        read = None if self._dry else partial(read_product, product, cutter=self.job.cutter)
        file = renderer.tailoring(Commission(product, digests, named, self.store.workshop, read))
        if file:
            self.inputs.digest(file)  # It must be permitted before it is opened.
            renderer.tailored(file)
        return file

    def _task(self, item: Item, request: Request) -> Task:
        views, size = self.inputs.views(item.product, item.view), self.inputs.size
        memory = BYTES_PER_PIXEL * sum(math.prod(size(view.photo)) for view in views)
        return Task(item, request, len(views), memory, math.prod(size(item.background)))


def blank_record(job: Job, item: Item) -> Record:
    return Record(
        output=job.files(item)[0],
        product=str(item.product),
        background=str(item.background),
        view=item.view,
        adapter=str(item.adapter) if item.adapter else None,
        variant=item.variant,
    )


def dry_run(job: Job) -> Report:
    """List the work, and decode each input that it needs once. Nothing is written."""
    survey = Survey(job, dry=True)
    due, bad = survey.sort(job.items)

    @cache
    def problem(read: Callable[[Any], object], source: Hashable) -> str | None:
        try:
            read(source)
        except UserError as error:
            return str(error)
        return None

    for task in due:
        item = task.item
        problems = [
            problem(read_source, view) for view in survey.inputs.views(item.product, item.view)
        ]
        problems.append(problem(listed_facts, item.product))
        if causes := list(filter(None, [*problems, problem(read_picture, item.background)])):
            bad.append((item, "; ".join(causes)))
        else:
            survey.report.due.append(job.files(item)[0])
    survey.report.failed = {job.files(item)[0]: cause for item, cause in bad}
    return survey.report
