"""The paper's first stage: the calibrators alone, on many objects."""

import os
import random
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from carecom_core.imaging.files import is_hidden, list_pictures
from carecom_core.products.cutting.cutter import Cutter
from carecom_core.products.folders import ViewFiles, pair_masks
from carecom_core.products.reading import read_view
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.training.examples import Subject
from carecom_core.renderers.carecom.training.session import Session, require_output
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.renderers.carecom.training.trainer import Plan, train
from carecom_core.support.errors import UserError
from carecom_core.support.loop import History, Run

HELD_OUT_SHARE, MOST_HELD_OUT = 0.1, 200
VARIANTS = 16


def find_subjects(
    root: Path, masks: Path | None = None, cutter: Cutter | None = None
) -> list[Subject]:
    """Every folder under `root` that holds pictures is one object.

    In MVImgNet's layout the pictures are in CLASS/OBJECT/images, and `masks` holds
    CLASS/OBJECT/001.jpg.png for 001.jpg.
    """
    cutter = cutter or Cutter()
    subjects: list[Subject] = []
    for name, children, _ in os.walk(root):
        folder = Path(name)
        children[:] = sorted(
            child
            for child in (["images"] if "images" in children else children)
            if not is_hidden(folder / child) and folder / child != masks
        )
        views = [] if "images" in children else pair_masks(list_pictures(folder))
        if masks:
            beside = masks / (folder.parent if folder.name == "images" else folder).relative_to(
                root
            )
            paired = (ViewFiles(view.photo, beside / f"{view.photo.name}.png") for view in views)
            views = [view for view in paired if view.mask and view.mask.is_file()]
        if views:
            subjects.append([partial(read_view, view, cutter) for view in views])
    if len(subjects) < 2:
        raise UserError(
            f"{root}: holds {len(subjects)} folders of views{' with masks' if masks else ''}; "
            "pretraining needs at least two, since one is held out"
        )
    return subjects


def pretrain(
    base: Checkpoint, subjects: Sequence[Subject], out: Path, settings: Settings, run: Run
) -> History:
    """Write a calibrator-only adapter to `out`. Some objects are held out for the validation curve."""
    require_output(out, base)
    shuffled = random.Random(0).sample(subjects, len(subjects))
    split = min(MOST_HELD_OUT, max(1, round(HELD_OUT_SHARE * len(subjects))))
    session = Session(base, settings, None, run.team.device)
    # A dropped context bypasses the calibrators, and nothing else is learning here.
    objective = replace(
        session.objective, weights=replace(session.objective.weights, context_dropout=0)
    )
    history = train(
        objective,
        [(session.calibrators.parameters(), settings.learning_rate or 1e-4)],
        session.examples(shuffled[split:], VARIANTS, with_target=False),
        Plan(
            settings.steps,
            settings.batch_size,
            (1, 5),
            settings.seed,
            f"{base.fingerprint} {settings}",
        ),
        run,
        held_out=session.examples(shuffled[:split], VARIANTS, with_target=False),
    )
    if run.team.leads:
        Adapter(session.calibrators, {}, asdict(settings)).save(out, base)
    return history
