"""Which adapter each item gets, and training those that are missing."""

import hashlib
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

from filelock import FileLock

from carecom_core.jobs.inputs import Inputs, own_adapter
from carecom_core.jobs.item import Item
from carecom_core.jobs.job import Job
from carecom_core.jobs.store import Store


class Adapters:
    def __init__(self, job: Job, store: Store, inputs: Inputs, *, train: bool) -> None:
        self.tools, self.inputs, self.train = job.tools, inputs, train
        self.folder = store.own / "adapters"
        self._for_product, self._check = cache(self._find), cache(job.tools.check_adapter)

    def given(self, item: Item) -> Item:
        """The item with its table's adapter, else its product's own, else one that a job trained."""
        if not self.tools.generative:
            return replace(item, adapter=None)
        adapter = item.adapter or self._for_product(item.product, item.product_name)
        if adapter:
            self.inputs.digest(adapter)
            self._check(adapter)
        return replace(item, adapter=adapter)

    def _find(self, product: Path, name: str) -> Path | None:
        if adapter := own_adapter(product):
            return adapter
        # Named after the photos and the base, so that a change to either trains anew.
        photos = self.inputs.view_digests(product)
        key = hashlib.sha256(json.dumps([photos, self.tools.settings["base"]]).encode()).hexdigest()
        trained = self.folder / f"{name}-{key[:10]}.safetensors"
        if self.train and self.tools.finetune and not trained.exists():
            self.folder.mkdir(exist_ok=True)
            with FileLock(trained.with_suffix(".lock")):
                if not trained.exists():
                    self.tools.finetune(product, trained)
        return trained if trained.exists() else None
