"""Drawing pictures of a finished job again, from their records and with no command line."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from carecom_core.finishing.look import Look
from carecom_core.imaging.formats import format_of
from carecom_core.jobs import runner
from carecom_core.jobs.forms import is_layer
from carecom_core.jobs.item import Item
from carecom_core.jobs.job import Job, Placing
from carecom_core.jobs.plan import Plan
from carecom_core.jobs.record import Record
from carecom_core.jobs.source import Source
from carecom_core.products.cutting.cutter import Cutter
from carecom_core.renderers.contract import Identity, Renderer
from carecom_core.renderers.exact.renderer import Exact
from carecom_core.support.errors import UserError
from ftopnet_core.methods import DEFAULT_METHOD, Method

OF_ONE_PICTURE = {"stage", "facts", "stance", "light", "reads_plate"}
"""The settings that a job works out for each picture."""


@dataclass(frozen=True)
class Tools:
    """The models, as the host or the command provides them. Use them on one thread."""

    cutter: Cutter
    placing: Callable[[Method], Placing]
    generative: Callable[[Look, Identity], Renderer]
    """For what `exact` did not draw, from its record's settings. Those cannot say where a model is."""
    permit: Callable[[Path], Path] = lambda path: path
    progress: Callable[[int, int], None] = lambda done, total: None


def settings_of(record: Record) -> Identity:
    return record.request.settings if record.request else {}


def is_generative(record: Record) -> bool:
    return settings_of(record).get("renderer", "exact") != "exact"


def look_of(record: Record) -> Look:
    return TypeAdapter(Look).validate_python(settings_of(record))


def placing_of(record: Record, tools: Tools) -> Placing:
    placed = settings_of(record).get("placement")
    method = TypeAdapter[Method](Method).validate_python(placed["method"]) if placed else None
    return tools.placing(method or DEFAULT_METHOD)


def located(source: Source, out: Path, tools: Tools) -> Path:
    if (path := source.find(out)) is None:
        raise UserError(f"{source.name} is no longer where the job found it; run the job again")
    return tools.permit(path)


def remake(out: Path, records: Sequence[Record], tools: Tools) -> dict[str, str]:
    """Draws those that are due, each with the settings that it had. Returns the failures."""
    alike = defaultdict(list)
    for record in records:
        settings = {k: v for k, v in settings_of(record).items() if k not in OF_ONE_PICTURE}
        alike[json.dumps([settings, _format(record)], sort_keys=True)].append(record)
    failed: dict[str, str] = {}
    for group in alike.values():
        failed |= runner.run(_job(out, group, tools), tools.progress).failed
    return failed


def _job(out: Path, records: list[Record], tools: Tools) -> Job:
    first = records[0]
    placing, placed = placing_of(first, tools), settings_of(first).get("placement")
    if placed and placed != placing.identity:
        raise UserError(f"{first.picture}: was placed with other weights; run the job again")
    look = look_of(first)
    renderer = tools.generative(look, settings_of(first)) if is_generative(first) else Exact(look)
    if any(
        settings_of(first).get(name, value) != value for name, value in renderer.identity.items()
    ):
        raise UserError(
            f"{first.picture}: was drawn with another model or sampler; "
            "give the job's own options, or run the job again"
        )
    plan = Plan([_item(record, out, tools) for record in records], [])
    return Job(plan, out, renderer, placing, _format(first), None, tools.permit, tools.cutter)


def _item(record: Record, out: Path, tools: Tools) -> Item:
    if (request := record.request) is None:
        raise UserError(f"{record.picture}: has never been drawn; run the job again")
    return Item(
        located(record.product, out, tools),
        located(record.background, out, tools),
        request.seed,
        record.view,
        record.variant,
        place=request.place or record.variant,
        adapter=located(record.adapter, out, tools) if record.adapter else None,
    )


def _format(record: Record) -> str:
    """One format is enough to name: a job renews all the files that a picture has."""
    pictures = [name for name in record.files if not is_layer(name)]
    return format_of(Path(pictures[0])) if pictures else "png"
