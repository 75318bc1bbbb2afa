"""The order in which a job's pictures are made, and which of them go together."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from carecom_core.jobs.tasks import Export, Task

PRODUCT_MEMORY = 1_200_000_000
PIXELS_IN_FLIGHT = 100_000_000

ProductKey = tuple[Path, str | None, bool]


def product_key(task: Task) -> ProductKey:
    return task.item.product, task.item.view, task.item.chooses_view


def room_for(task: Task | Export) -> int:
    """How many pictures of this size may be in memory."""
    return PIXELS_IN_FLIGHT // task.pixels


def blocks(tasks: list[Task]) -> Iterator[list[Task]]:
    """The tasks of as many products as fit in memory together."""
    by_product: dict[ProductKey, list[Task]] = {}
    for task in tasks:
        by_product.setdefault(product_key(task), []).append(task)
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


def batches(block: list[Task], most: int) -> Iterator[list[Task]]:
    """Each shares an adapter and a number of views.

    An adapter's batches come in one run, because changing it is slow. Within that run, so do a
    background's tasks, which lets it be decoded once.
    """

    def kind(task: Task) -> tuple[str, int]:
        return str(task.tailoring), task.views

    for _, group in groupby(sorted(block, key=lambda t: (kind(t), t.item.background)), kind):
        alike = list(group)
        size = max(1, min(most, *map(room_for, alike)))
        yield from (alike[start : start + size] for start in range(0, len(alike), size))
