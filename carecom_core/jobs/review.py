"""The review sheet: one static page that shows the output folder as it is."""

import itertools
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from natsort import natsorted, ns

from carecom_core.imaging.files import TIFFS, read_picture
from carecom_core.jobs.decision import Decision
from carecom_core.jobs.forms import encode_thumbnail, is_layer
from carecom_core.jobs.item import REVIEW_SHEET
from carecom_core.jobs.record import Record, State
from carecom_core.jobs.source import Source
from carecom_core.jobs.staging import is_behind
from carecom_core.jobs.store import Store
from carecom_core.scene.stage import Stage, read_stage
from carecom_core.support.errors import UserError
from carecom_core.support.files import digest_of, write_atomically
from carecom_core.web.pages import page

FRESH_FOR = 4.0
"""Seconds. Retouching a picture, or changing a stage, shows after this long."""
PREFERRED = State.RETOUCHED, State.CURRENT, State.STALE
"""Which of a picture's formats to show."""


def write_review(store: Store) -> None:
    """Cover every picture in the folder, whichever run or process made it."""
    with store.lock:
        text = page("review.html", entries=Entries(store).all(), is_served=False)
        store.ledger.write({review_path(store): text.encode()})


def review_path(store: Store) -> Path:
    """`review.html`, unless that is somebody else's file."""
    prefixes = itertools.chain(["", "carecom-"], (f"carecom-{n}-" for n in itertools.count(2)))
    return next(filter(store.ledger.may_write, (store.root / (p + REVIEW_SHEET) for p in prefixes)))


class Entries:
    """What the sheet says of each picture."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._kept: tuple[object, float, list[dict[str, Any]]] = None, 0.0, []

    def all(self) -> list[dict[str, Any]]:
        """They are read again after any record or decision is written, and when they are old."""
        folders = self.store.record_path("").parent, self.store.decision_path("").parent
        written = [folder.stat().st_mtime_ns for folder in folders if folder.exists()]
        seen, when, entries = self._kept
        if seen != written or time.monotonic() - when > FRESH_FOR:
            records = natsorted(self.store.records(), lambda each: each.picture, alg=ns.IGNORECASE)
            find = cache(partial(Source.find, out=self.store.root))
            of = partial(self._of, find=find, stage_of=cache(_stage_of))
            entries = list(filter(None, map(of, records)))
            self._kept = written, time.monotonic(), entries
        return entries

    def _of(
        self,
        record: Record,
        find: Callable[[Source], Path | None],
        stage_of: Callable[[Path | None], Stage],
    ) -> dict[str, Any] | None:
        """None for a picture that is not there, unless it failed and could be tried again."""
        states = self.store.states(record)
        files = [n for s in PREFERRED for n in states if states[n] is s and not is_layer(n)]
        gone = [each.name for each in (record.product, record.background) if not find(each)]
        error = None if gone else record.error
        if not (files or error):
            return None
        try:
            decision = self.store.decision(record.picture)
        except UserError:
            decision, error = Decision(picture=record.picture), "its decisions cannot be read"

        product, _, column = record.picture.partition("/")
        retouched = bool(files) and states[files[0]] is State.RETOUCHED
        thumbnail = self._thumbnail(files[0]) if retouched else None
        is_kept, is_rejected = State.RETOUCHED in states.values(), record.is_rejected_by(decision)
        is_changed = not gone and is_behind(record, decision, stage_of(find(record.background)))
        labels = {
            "retouched": is_kept,
            "rejected, and not yet remade": is_rejected,
            "changed, and not yet remade": is_changed and not (is_kept or is_rejected),
            "drawn by an earlier release": record.is_outdated and not decision.approved,
            **{f"{name} is no longer among the inputs": True for name in gone},
        }
        return {
            "name": record.picture,
            "drawing": record.drawing,
            "product": product,
            "background": column,
            "plate": column.removesuffix(f"_v{record.variant}") if record.variant > 1 else column,
            "picture": self._link(self.store.root / files[0]) if files else None,
            "thumbnail": self._link(thumbnail or self.store.thumbnail_path(record.picture)),
            "preview": self._link(self._preview(files[0], record)) if files else None,
            "reference": self._link(self.store.thumbnail_path(product)),
            "doubts": [error] if error else [flag.message for flag in record.flags],
            "kinds": sorted(
                {flag.kind for flag in record.flags} | ({"failed"} if error else set())
            ),
            "labels": [label for label, holds in labels.items() if holds],
            "failed": bool(error),
            "approved": bool(decision.approved),
            "rejected": is_rejected,
            "due": (is_rejected or is_changed) and not (is_kept or gone),
            "row": _row(record, decision),
        }

    def _link(self, path: Path) -> str:
        return quote(path.relative_to(self.store.root).as_posix())

    def _preview(self, file: str, record: Record) -> Path:
        """For a browser that cannot show the file."""
        preview = self.store.preview_path(record.picture)
        is_needed = file.endswith(TIFFS) and preview.exists()
        return preview if is_needed else self.store.thumbnail_path(record.picture)

    def _thumbnail(self, retouched: str) -> Path:
        file = self.store.root / retouched
        path = self.store.thumbnail_path(digest_of(file))
        if not path.exists():
            with suppress(UserError):  # It need not be a picture any more.
                write_atomically(path, encode_thumbnail(read_picture(file)))
        return path


def _stage_of(plate: Path | None) -> Stage:
    with suppress(UserError):  # A run says what is wrong with it.
        return read_stage(plate) if plate else Stage()
    return Stage()


def _row(record: Record, decision: Decision) -> dict[str, Any]:
    """For the table that the sheet saves. Names start with "./", so none is taken for a formula."""
    box = decision.choice.box
    return {
        "product": f"./{record.product.name}",
        "background": f"./{record.background.name}",
        "variant": record.variant,
        "box": " ".join(map(str, box.corners)) if box and box.frame == record.frame else "",
        "view": "",
        "seed": "",
        "adapter": f"./{record.adapter.name}" if record.adapter else "",
        "shown": record.drawing,
    }
