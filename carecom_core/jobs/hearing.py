"""How a person's word changes a decision. Hearing it twice is the same as hearing it once."""

from typing import Any

from carecom_core.imaging.box import Size
from carecom_core.jobs.decision import ANYTHING, Decision, Rejection, Spot
from carecom_core.jobs.item import Word
from carecom_core.jobs.record import Record
from carecom_core.support.errors import UserError
from carecom_core.support.limits import MAX_SEED

SEED_STEP = 1000
"""From a reject's seed to its remake's: clear of the seeds of its variants."""

APPROVED = "approved, so the table's choice is not used; put 1 under remake to insist"
OVERRULED = "remade since, so the table's choice is not used; put 1 under remake to insist"
REMADE = "already remade; to reject again, use the review sheet or give another box, place or seed"
REDRAWN = "drawn again since the sheet showed it, so look again before you decide"

Heard = tuple[Decision, str | None]
"""The decision, and why any of the row was not followed."""


def hear(decision: Decision, word: Word, record: Record | None, frame: Size) -> Heard:
    """`record` is of the picture that is there now, and `frame` is the background's size."""
    changes = {
        name: value
        for name, value in _stated(word, frame).items()
        if value != getattr(decision.choice, name)
    }
    if word.remake:
        return _remake(decision, word, changes, record)
    decision, why = _choose(decision, changes)
    if not word.approve or decision.approved:
        return decision, why
    if changes and not why:
        raise UserError("a row cannot both change a picture and approve it; look at it first")
    if record is None or record.request is None or record.is_rejected_by(decision):
        raise UserError("there is no picture to approve yet; run the job first")
    if word.shown not in {None, record.drawing}:
        return decision, REDRAWN
    return decision.model_copy(update={"approved": record.drawing}), why


def withdrawn(decision: Decision, record: Record) -> Decision:
    """Without its verdict on the picture that is there now."""
    decision = decision.model_copy(update={"approved": None})
    if not record.is_rejected_by(decision):
        return decision
    *earlier, last = decision.rejected
    was_the_jobs = not earlier and _label("seed", None) in decision.overruled
    decision = _insist(decision, {"seed": None if was_the_jobs else last.seed})
    return decision.model_copy(update={"rejected": tuple(earlier)})


def edited(decision: Decision, choices: dict[str, Any]) -> Decision:
    """With choices from the editor, which a job's own table cannot undo."""
    changes = {k: value for k, value in choices.items() if value != getattr(decision.choice, k)}
    return _insist(decision, changes)


def _stated(word: Word, frame: Size) -> dict[str, Any]:
    """An empty cell says nothing. A place without a box gives up any box."""
    cells = {"view": word.view, "seed": word.seed, "place": word.place, "light": word.light}
    stated: dict[str, Any] = {name: value for name, value in cells.items() if value is not None}
    if word.box:
        stated["box"] = Spot(corners=word.box.inside(frame).corners, frame=frame)
    elif word.automatic or word.place:
        stated["box"] = None
    return stated


def _choose(decision: Decision, changes: dict[str, Any]) -> Heard:
    """A plain row may be the job's own table, read again, so it cannot undo a verdict."""
    if changes and decision.approved:
        return decision, APPROVED
    free = {
        name: value
        for name, value in changes.items()
        if not {ANYTHING, _label(name, value)} & set(decision.overruled)
    }
    choice = decision.choice.model_copy(update=free)
    return decision.model_copy(update={"choice": choice}), None if free == changes else OVERRULED


def _remake(
    decision: Decision, word: Word, changes: dict[str, Any], record: Record | None
) -> Heard:
    if record is None or record.request is None or record.is_rejected_by(decision):
        return _insist(decision, changes), None
    if word.shown in {each.drawing for each in decision.rejected}:
        # The sheet's row again, perhaps with another box.
        if decision.approved:
            return decision, REDRAWN if changes else None
        return _insist(decision, changes), None
    if word.shown not in {None, record.drawing}:
        return decision, REDRAWN
    if not word.shown and not changes and decision.rejected:
        return decision, REMADE

    seed = record.request.seed
    if word.seed is None:
        changes = changes | {"seed": (seed + SEED_STEP) % (MAX_SEED + 1)}
    rejection = Rejection(drawing=record.drawing, box=record.spot, view=record.view, seed=seed)
    verdict = {"approved": None, "rejected": (*decision.rejected, rejection)}
    return _insist(decision.model_copy(update=verdict), changes), None


def _insist(decision: Decision, changes: dict[str, Any]) -> Decision:
    cells = changes.keys() - {"touches"}
    replaced = {_label(name, getattr(decision.choice, name)) for name in cells}
    restored = {_label(name, changes[name]) for name in cells}
    overruled = tuple(sorted((set(decision.overruled) | replaced) - restored))
    choice = decision.choice.model_copy(update=changes)
    return decision.model_copy(update={"choice": choice, "overruled": overruled})


def _label(name: str, value: object) -> str:
    return f"{name}={'auto' if value is None else value}"
