"""Sorting a job's items into what to draw, export, keep and refuse, without loading a model."""

import math
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path

from carecom_core.imaging.files import JPEGS
from carecom_core.jobs.decision import Decision
from carecom_core.jobs.forms import is_layer
from carecom_core.jobs.hearing import hear
from carecom_core.jobs.inputs import Inputs
from carecom_core.jobs.item import Item, Word
from carecom_core.jobs.job import Job
from carecom_core.jobs.record import Record, Request, State
from carecom_core.jobs.report import Report
from carecom_core.jobs.source import Source
from carecom_core.jobs.staging import stage_digest
from carecom_core.jobs.store import Store
from carecom_core.jobs.tasks import Export, Task
from carecom_core.products.folders import unused_in
from carecom_core.products.reading import read_product
from carecom_core.renderers.contract import Commission
from carecom_core.scene.arranging import may_read
from carecom_core.support.errors import UserError, about

BYTES_PER_PIXEL = 16
"""About what a view and its cut-out take in memory."""

OUTDATED = (
    "drawn by an earlier release, and kept; --redraw, or the node's redraw, draws these again, "
    "and a dry run with it lists them all"
)
NO_LAYERS = "kept without new layers, which only drawing it again can give"
HELD = "rejected, but kept because it is retouched; move it away to have it remade"


class Survey:
    def __init__(self, job: Job, *, dry: bool) -> None:
        self.job, self.store = job, Store(job.out)
        self.report = Report(notes=set(job.plan.notes))
        self.inputs = Inputs(job.permit, all_views=job.renderer.views == "all")
        self.source = cache(partial(Source.of, out=job.out))
        self._dry, self._tailoring = dry, cache(self._find_tailoring)
        self._find, self._unused = cache(partial(Source.find, out=job.out)), cache(unused_in)
        self._settings = job.renderer.identity

    def sort(
        self, items: Iterable[Item]
    ) -> tuple[list[Task], list[Export], list[tuple[Item, str]]]:
        """What to draw, what to export, and what is bad with the reason. The rest is counted."""
        tasks, exports, bad = [], [], []
        for item in items:
            try:
                work = self._work_for(item)
            except (UserError, OSError) as error:
                bad.append((item, str(error)))
                continue
            if isinstance(work, Task):
                tasks.append(work)
            elif work:
                exports.append(work)
        return tasks, exports, bad

    def blank_record(self, item: Item) -> Record:
        return Record(
            picture=item.picture,
            product=self.source(item.product),
            background=self.source(item.background),
            adapter=self.source(item.adapter) if item.adapter else None,
            view=item.view,
            variant=item.variant,
        )

    def _work_for(self, listed: Item) -> Task | Export | None:
        record = self.store.record(listed.picture)
        states = self.store.states(record)
        present = [name for name, state in states.items() if state is not State.MISSING]
        if record and present:
            self._require_same_inputs(listed, record)
        decision = self._decision(listed)
        self.report.notes.update(self._unused(listed.product))

        if decision.approved or State.RETOUCHED in states.values():
            if record is None or record.request is None:
                raise UserError(f"{listed.picture}: is approved, and its record is lost or damaged")
            if record.is_rejected_by(decision):
                self.report.remark(listed.picture, HELD)
            return self._keep(listed, record, states, decision)

        item = self._decided(listed, decision)
        tailoring = self._tailoring(item.product, item.adapter)
        request = self._request(item, tailoring)
        if (
            record
            and record.answers(request, item.view)
            and not record.is_rejected_by(decision)
            and self._stands(item, record, states)
        ):
            if record.is_outdated:
                self.report.remark(item.picture, OUTDATED)
            return self._keep(item, record, states, decision)

        views, size = self.inputs.views_of(item), self.inputs.size
        return Task(
            item,
            request,
            decision,
            record,
            tailoring,
            files=list(dict.fromkeys([*self.job.files(item), *present])),
            is_staged=self.inputs.stage(item.background).places_alone,
            views=len(views),
            memory=BYTES_PER_PIXEL * sum(math.prod(size(view.photo)) for view in views),
            pixels=math.prod(size(item.background)),
        )

    def _stands(self, item: Item, record: Record, states: dict[str, State]) -> bool:
        """Whether the drawing may stay, if it is still what is asked for."""
        if not any(s is State.CURRENT and not is_layer(name) for name, s in states.items()):
            return False
        if record.is_outdated:
            return not self.job.redraw
        return not self._lacking(item, states) or self.store.master_path(record).is_file()

    def _lacking(self, item: Item, states: dict[str, State]) -> list[str]:
        missing = [n for n in self.job.files(item) if states.get(n, State.MISSING) is State.MISSING]
        return missing + [name for name, state in states.items() if state is State.STALE]

    def _require_same_inputs(self, item: Item, record: Record) -> None:
        """An input may change where it is, or move unchanged. One that does both is a namesake."""
        if record.request is None:
            return
        same_background = self.inputs.digest(item.background) == record.request.background
        is_at, photos = self._is_at, set(record.request.views)
        if record.variant != item.variant or not (
            same_background or is_at(item.background, record.background)
        ):
            namesake, was = item.background, record.background
        elif not (is_at(item.product, record.product) or photos & self.inputs.photos(item.product)):
            namesake, was = item.product, record.product
        else:
            return
        raise UserError(
            f"{namesake}: pictures of this name in {self.job.out} were made from another "
            f"{was.name}, and are kept; choose another output, or rename one of them"
        )

    def _is_at(self, path: Path, was: Source) -> bool:
        if self.source(path).shares_folder_with(was):
            return True
        found = self._find(was)
        return found is not None and found.samefile(path)

    def _decision(self, item: Item) -> Decision:
        """The stored one, with what the item's row adds. A row that is wrong adds nothing."""
        word = item.word
        if word == Word():
            return self.store.decision(item.picture)
        frame = self.inputs.frame(item.background)
        self.inputs.views(item.product, word.view)
        with nullcontext() if self._dry else self.store.lock:
            stored, record = self.store.decision(item.picture), self.store.record(item.picture)
            with about(f"{item.product_name} on {item.background}"):
                decision, unheeded = hear(stored, word, record, frame)
            if decision != stored and not self._dry:
                self.store.decide(decision)
        if unheeded:
            self.report.remark(item.picture, unheeded)
        return decision

    def _decided(self, item: Item, decision: Decision) -> Item:
        choice, frame = decision.choice, self.inputs.frame(item.background)
        with about(f"{item.product_name} on {item.background}"):
            box = choice.box.on(frame) if choice.box else None
        seed = item.seed if choice.seed is None else choice.seed
        view, place = choice.view or item.view, choice.place or item.place
        light, touches = choice.light or item.light, choice.touches
        item = replace(item, box=box, view=view, seed=seed, place=place)
        reads_plate = may_read(self.job.renderer.read_plate, self.inputs.stage(item.background))
        return replace(item, light=light, touches=touches, reads_plate=reads_plate)

    def _request(self, item: Item, tailoring: Path | None) -> Request:
        settings, stage = dict(self._settings), self.inputs.stage(item.background)
        if digest := stage_digest(item.touches.over(stage), has_box=bool(item.box)):
            settings["stage"] = digest
        if light := item.light.model_dump(exclude_none=True):
            settings["light"] = light
        if item.reads_plate:
            settings["reads_plate"] = True
        facts = self.inputs.facts(item.product)
        if not item.box:
            settings["facts"] = asdict(facts)
        elif facts.stance and self.job.renderer.read_plate:
            settings["stance"] = facts.stance
        if not (item.box or stage.places_alone):
            settings["placement"] = self.job.placing.identity
        return self.inputs.request(item, tailoring, settings)

    def _keep(
        self, item: Item, record: Record, states: dict[str, State], decision: Decision
    ) -> Export | None:
        """Count a drawing that stays, and find the files of it that are still to be written."""
        self._refresh(item, record)
        export = self._export(item, record, states)
        if retouched := [name for name, state in states.items() if state is State.RETOUCHED]:
            self.report.retouched.append(retouched[0])
        elif decision.approved:
            self.report.approved += 1
        elif not export:
            self.report.done_before += 1
        return export

    def _export(self, item: Item, record: Record, states: dict[str, State]) -> Export | None:
        if not (lacking := self._lacking(item, states)):
            return None
        assert record.request
        same_plate = self.inputs.digest(item.background) == record.request.background
        has_master = same_plate and self.store.master_path(record).is_file()
        if not has_master and any(map(is_layer, lacking)):
            self.report.remark(item.picture, NO_LAYERS)
            lacking = [name for name in lacking if not is_layer(name)]

        original = None
        if not all(map(is_layer, lacking)):
            original = _original(item.picture, states, has_master=has_master)
        uses_master = original is None or any(map(is_layer, lacking))
        pixels = math.prod(self.inputs.frame(item.background))
        return Export(item, record, lacking, original, uses_master, pixels) if lacking else None

    def _refresh(self, item: Item, record: Record) -> None:
        """Forget a failure that is over, and follow inputs that have moved."""
        news = {
            "error": None,
            "product": self.source(item.product),
            "background": self.source(item.background),
        }
        if not self._dry and any(getattr(record, name) != new for name, new in news.items()):
            self.store.amend(item.picture, news)

    def _find_tailoring(self, product: Path, named: Path | None) -> Path | None:
        renderer, digests = self.job.renderer, self.inputs.view_digests(product)
        read = None if self._dry else partial(read_product, product, cutter=self.job.cutter)
        file = renderer.tailoring(Commission(product, digests, named, self.store.workshop, read))
        if file:
            self.inputs.digest(file)  # It must be permitted before it is opened.
            renderer.tailored(file)
        return file


def _original(picture: str, states: dict[str, State], *, has_master: bool) -> str | None:
    """The retouched file; else the master, as None; else the least lossy file."""
    pictures = {name: state for name, state in states.items() if not is_layer(name)}
    retouched = [name for name, state in pictures.items() if state is State.RETOUCHED]
    current = [name for name, state in pictures.items() if state is State.CURRENT]
    if len(retouched) > 1:
        raise UserError(
            f"{' and '.join(retouched)} are both retouched; save the new format yourself"
        )
    if retouched or has_master:
        return next(iter(retouched), None)
    if not current:
        raise UserError(f"{picture}: is gone and cannot be restored; put it back, or remake it")
    return min(current, key=lambda name: name.endswith(JPEGS))
