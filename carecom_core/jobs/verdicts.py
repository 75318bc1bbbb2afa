"""Decisions that are made on the review page, one picture at a time."""

from typing import Literal

from carecom_core.editing.edit import Edit
from carecom_core.imaging.box import Box, Size
from carecom_core.jobs.decision import Spot
from carecom_core.jobs.hearing import REDRAWN, edited, hear, withdrawn
from carecom_core.jobs.item import Word
from carecom_core.jobs.record import Record, State
from carecom_core.jobs.store import Store
from carecom_core.support.errors import UserError

Verdict = Literal["approve", "reject"] | None


def recorded(store: Store, picture: str) -> Record:
    if (record := store.record(picture)) is None:
        raise UserError(f"{picture}: is not a picture of this job")
    return record


def judge(store: Store, picture: str, shown: str, verdict: Verdict) -> None:
    """It takes the place of any verdict on the drawing that was `shown`."""
    with store.lock:
        record = recorded(store, picture)
        if record.drawing != shown:
            raise UserError(f"{picture}: {REDRAWN}")
        decision = withdrawn(store.decision(picture), record)
        if verdict:
            word = Word(remake=verdict == "reject", approve=verdict == "approve", shown=shown)
            decision, _ = hear(decision, word, record, record.frame or (1, 1))
        store.decide(decision)


def require_untouched(store: Store, record: Record) -> None:
    if State.RETOUCHED in store.states(record).values():
        raise UserError(f"{record.picture}: is retouched, so it is kept; move it away to change it")


def keep_edit(store: Store, picture: str, edit: Edit, frame: Size, view: str | None) -> None:
    """`edit` is all that this picture has of its own from now on."""
    with store.lock:
        record = recorded(store, picture)
        require_untouched(store, record)
        box = (
            Spot(corners=Box.of_shares(edit.box, frame).corners, frame=frame) if edit.box else None
        )
        choices = {"box": box, "view": view, "light": edit.light, "touches": edit.touches}
        store.decide(edited(withdrawn(store.decision(picture), record), choices))
