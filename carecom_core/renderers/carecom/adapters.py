"""Which adapter each of a job's products gets, and training those that are missing."""

import glob
import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from carecom_core.products.folders import OWN_ADAPTER, adapter_beside, product_name
from carecom_core.renderers.carecom.backend import Backend
from carecom_core.renderers.carecom.model.adapter import FORMAT
from carecom_core.renderers.carecom.training.outputs import STARTED_FROM
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.renderers.contract import Commission


def adapter_for(
    commission: Commission, backend: Backend[Any], finetuning: Settings | None
) -> Path | None:
    """The table's adapter, else the product's own, else one that a job trained."""
    own = commission.product / OWN_ADAPTER, adapter_beside(commission.product)
    if given := commission.named or next(filter(Path.is_file, own), None):
        return given
    start = backend.adapter.fingerprint if backend.adapter else None
    # Named after the photos and the base, so that a change to either trains anew.
    stem = (
        f"{product_name(commission.product)}-{_key(commission.digests, backend.base.fingerprint)}"
    )
    found = _trained(commission.workshop, stem, finetuning, start)
    if found or not (finetuning and commission.read):
        return found
    path = commission.workshop / f"{stem}-{_key(asdict(finetuning), start)}.safetensors"
    commission.workshop.mkdir(exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            backend.finetune(commission.read(), path, finetuning)
    return path


def _trained(workshop: Path, stem: str, wanted: Settings | None, start: str | None) -> Path | None:
    """The one with these settings and this start. Where none are asked for, the longest trained."""
    steps = {}
    for path in sorted(workshop.glob(f"{glob.escape(stem)}*.safetensors")):
        settings = FORMAT.settings_of(path)
        training = replace(Settings(**settings["training"]), precision="auto")
        # A file need not say what it started from.
        starts_alike = settings.get(STARTED_FROM, start) == start or not (wanted or start)
        if starts_alike and wanted in {None, training}:
            steps[path] = training.steps
    return max(steps, key=steps.__getitem__, default=None)


def _key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:10]
