"""The paper's second stage: a few photos of one product."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch

from carecom_core.products.product import Product
from carecom_core.renderers.carecom.model.adapter import FORMAT as ADAPTER
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.architecture import CALIBRATORS, UNET
from carecom_core.renderers.carecom.model.checkpoint import FORMAT as CHECKPOINT
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint, save_checkpoint
from carecom_core.renderers.carecom.model.naming import stored_tensors, unet_name
from carecom_core.renderers.carecom.training.lora import add_lora
from carecom_core.renderers.carecom.training.outputs import STARTED_FROM, TRAINED_ON, require_output
from carecom_core.renderers.carecom.training.session import Session
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.renderers.carecom.training.trainer import Plan, adam, train
from carecom_core.support.loop import History, Run

MOST_REFERENCES = 5
EXAMPLES = 30
"""About how many distinct targets, and perturbed references, are encoded."""
CALIBRATOR_RATE = 1e-4


def finetune(
    base: Checkpoint,
    product: Product,
    out: Path,
    settings: Settings = Settings(),
    start: Adapter | None = None,
    run: Run | None = None,
) -> History:
    """Write an adapter to `out` or, with `whole_unet`, a checkpoint. A failed run writes nothing."""
    photos = [view.fingerprint for view in product.views]
    form = CHECKPOINT if settings.whole_unet else ADAPTER
    require_output(out, form, photos, [base.path, start.path if start else None])
    run = run or Run()
    session = Session(base, settings, start, run.team.device)
    unet, rename = session.denoiser.unet, partial(unet_name, base.architecture)
    started = start.lora if start else {}
    if settings.whole_unet:
        weights = stored_tensors(unet, rename)
        for layer, (down, up) in started.items():
            weights[f"{layer}.weight"] += (up @ down).to(unet.device)
        trained, rate = list(unet.requires_grad_().parameters()), 1e-5
    else:
        lora = add_lora(unet, base.architecture, settings.rank, settings.seed, started)
        trained, rate = [weight for pair in lora.values() for weight in pair], 3e-4

    views = [partial(product.views.__getitem__, index) for index in range(len(product.views))]
    count = min(len(views), MOST_REFERENCES)
    history = train(
        session.objective,
        adam(
            [
                (trained, settings.learning_rate or rate),
                (session.calibrators.parameters(), CALIBRATOR_RATE),
            ],
            run,
        ),
        session.examples([views], max(2, EXAMPLES // len(views)), with_target=True),
        Plan(settings.steps, settings.batch_size, (count, count), settings.seed),
        run,
    )

    record = {TRAINED_ON: photos, STARTED_FROM: start.fingerprint if start else None}
    if run.team.leads and settings.whole_unet:
        frozen = (name for name in base.shapes if not name.startswith((UNET, CALIBRATORS)))
        tensors: dict[str, torch.Tensor] = dict(base.stream(frozen)) | stored_tensors(unet, rename)
        tensors |= session.calibrators.state_dict(prefix=CALIBRATORS)
        source = session.calibrators.source
        save_checkpoint(
            out, tensors, base.architecture.stated, source, training=asdict(settings), **record
        )
    elif run.team.leads:
        Adapter(session.calibrators, lora, asdict(settings)).save(out, base, **record)
    return history
