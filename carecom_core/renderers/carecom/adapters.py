"""Which adapter each of a job's products gets, and training those that are missing."""

import hashlib
import json
from pathlib import Path
from typing import Any

from filelock import FileLock

from carecom_core.products.folders import product_name
from carecom_core.renderers.carecom.backend import Backend
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.renderers.contract import Commission


def adapter_for(
    commission: Commission, backend: Backend[Any], finetuning: Settings | None
) -> Path | None:
    """The table's adapter, else the product's own, else one that a job trained."""
    if given := commission.named or _own(commission.product):
        return given
    trained = _trained_path(commission, backend.base.fingerprint)
    if finetuning and commission.read and not trained.exists():
        commission.workshop.mkdir(exist_ok=True)
        with FileLock(trained.with_suffix(".lock")):
            if not trained.exists():
                backend.finetune(commission.read(), trained, finetuning)
    return trained if trained.exists() else None


def _own(product: Path) -> Path | None:
    """`adapter.safetensors` in a product's folder, or a file of the product's name beside it."""
    beside = product.parent / f"{product_name(product)}.safetensors"
    return next(filter(Path.is_file, (product / "adapter.safetensors", beside)), None)


def _trained_path(commission: Commission, base: str) -> Path:
    """Named after the photos and the base, so that a change to either trains anew."""
    key = hashlib.sha256(json.dumps([commission.digests, base]).encode()).hexdigest()
    return commission.workshop / f"{product_name(commission.product)}-{key[:10]}.safetensors"
