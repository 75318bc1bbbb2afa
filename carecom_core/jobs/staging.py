"""How a stage enters a picture's request, and whether a picture still shows what was decided."""

import hashlib
import json

from carecom_core.jobs.decision import Decision
from carecom_core.jobs.record import Record
from carecom_core.scene.stage import Stage, StageLight

PLACING = {"spots", "ruler", "read_plate"}
"""The parts of a stage that say nothing to a picture with a box."""


def stage_digest(stage: Stage, *, has_box: bool) -> str | None:
    said = stage.model_dump(
        mode="json", exclude_defaults=True, exclude=PLACING if has_box else None
    )
    return hashlib.sha256(json.dumps(said).encode()).hexdigest() if said else None


def is_behind(record: Record, decision: Decision, stage: Stage) -> bool:
    """Whether its box, view, light or stage has been changed since it was drawn."""
    request, choice = record.request, decision.choice
    if request is None or record.frame is None or decision.approved:
        return False
    box = choice.box
    corners = box.on(record.frame).corners if box and box.fits(record.frame) else None
    digest = stage_digest(choice.touches.over(stage), has_box=bool(box))
    light = (choice.light or StageLight()).model_dump(exclude_none=True)
    return not (
        choice.view in {None, record.view}
        and corners == request.box
        and digest == request.settings.get("stage")
        and light == request.settings.get("light", {})
    )
