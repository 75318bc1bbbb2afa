"""The paper's first stage: the calibrators alone, on many objects."""

import random
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from carecom_core.renderers.carecom.model.adapter import FORMAT as ADAPTER
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.training.examples import Subject
from carecom_core.renderers.carecom.training.outputs import MANY_OBJECTS, TRAINED_ON, require_output
from carecom_core.renderers.carecom.training.session import Session
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.renderers.carecom.training.trainer import Plan, adam, train
from carecom_core.support.loop import History, Run

HELD_OUT_SHARE, MOST_HELD_OUT = 0.1, 200
VARIANTS = 16
RATE = 1e-3
"""The miniature's best, for inputs ten times as wide."""
NOISE_EMPHASIS = 30
"""As for the miniature: pose is settled in the noisiest steps, where the plain loss is least."""


def pretrain(
    base: Checkpoint, subjects: Sequence[Subject], out: Path, settings: Settings, run: Run
) -> History:
    """Write a calibrator-only adapter to `out`. Some objects are held out for the validation curve."""
    require_output(out, ADAPTER, [MANY_OBJECTS], [base.path])
    shuffled = random.Random(0).sample(subjects, len(subjects))
    split = min(MOST_HELD_OUT, max(1, round(HELD_OUT_SHARE * len(subjects))))
    session = Session(base, settings, None, run.team.device)
    # A dropped context bypasses the calibrators, and nothing else is learning here.
    objective = replace(
        session.objective,
        weights=replace(
            session.objective.weights, context_dropout=0, noise_emphasis=NOISE_EMPHASIS
        ),
    )
    history = train(
        objective,
        adam([(session.calibrators.parameters(), settings.learning_rate or RATE)], run),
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
        Adapter(session.calibrators, {}, asdict(settings)).save(
            out, base, **{TRAINED_ON: [MANY_OBJECTS]}
        )
    return history
