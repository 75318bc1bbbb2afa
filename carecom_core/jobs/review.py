"""The review sheet: one static page that shows the output folder as it is."""

import itertools
import json
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from natsort import natsorted, ns

from carecom_core.imaging.files import read_picture
from carecom_core.jobs.decision import Decision
from carecom_core.jobs.forms import encode_thumbnail, is_layer
from carecom_core.jobs.item import REVIEW_SHEET
from carecom_core.jobs.record import Record, State
from carecom_core.jobs.source import Source
from carecom_core.jobs.store import Store
from carecom_core.support.errors import UserError
from carecom_core.support.files import digest_of, write_atomically

TEMPLATE = Path(__file__).with_name("review.html")
PREFERRED = State.RETOUCHED, State.CURRENT, State.STALE
"""Which of a picture's formats to show."""


def write_review(store: Store) -> None:
    """Cover every picture in the folder, whichever run or process made it."""
    with store.lock:
        records = natsorted(store.records(), key=lambda record: record.picture, alg=ns.IGNORECASE)
        entries = list(filter(None, map(_Entries(store).of, records)))
        # With "<" escaped, no name can end the script element that holds the data.
        data = json.dumps(entries).replace("<", "\\u003c")
        page = TEMPLATE.read_text(encoding="utf-8").replace("ENTRIES", data)
        store.ledger.write({review_path(store): page.encode()})


def review_path(store: Store) -> Path:
    """`review.html`, unless that is somebody else's file."""
    prefixes = itertools.chain(["", "carecom-"], (f"carecom-{n}-" for n in itertools.count(2)))
    return next(filter(store.ledger.may_write, (store.root / (p + REVIEW_SHEET) for p in prefixes)))


class _Entries:
    def __init__(self, store: Store) -> None:
        self.store, self._find = store, cache(partial(Source.find, out=store.root))

    def of(self, record: Record) -> dict[str, Any] | None:
        """None for a picture that is not there, unless it failed and could be tried again."""
        states = self.store.states(record)
        files = [n for s in PREFERRED for n in states if states[n] is s and not is_layer(n)]
        gone = [each.name for each in (record.product, record.background) if not self._find(each)]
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
        labels = {
            "retouched": State.RETOUCHED in states.values(),
            "rejected, and not yet remade": record.is_rejected_by(decision),
            "drawn by an earlier release": record.is_outdated and not decision.approved,
            **{f"{name} is no longer among the inputs": True for name in gone},
        }
        return {
            "key": f"{record.picture} {record.drawing}",
            "product": product,
            "background": column,
            "picture": self._link(self.store.root / files[0]) if files else None,
            "thumbnail": self._link(thumbnail or self.store.thumbnail_path(record.picture)),
            "reference": self._link(self.store.thumbnail_path(product)),
            "doubts": [error] if error else [flag.message for flag in record.flags],
            "labels": [label for label, holds in labels.items() if holds],
            "failed": bool(error),
            "approved": bool(decision.approved),
            "row": _row(record, decision),
        }

    def _link(self, path: Path) -> str:
        return quote(path.relative_to(self.store.root).as_posix())

    def _thumbnail(self, retouched: str) -> Path:
        file = self.store.root / retouched
        path = self.store.thumbnail_path(digest_of(file))
        if not path.exists():
            with suppress(UserError):  # It need not be a picture any more.
                write_atomically(path, encode_thumbnail(read_picture(file)))
        return path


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
