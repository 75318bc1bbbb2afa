"""The `carecom` renderer's model outside a graph."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from carecom_core.imaging.pixels import Array
from carecom_core.imaging.tensors import to_arrays
from carecom_core.products.product import Product
from carecom_core.renderers.carecom.backend import Backend
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.recipe import Recipe
from carecom_core.renderers.carecom.switches import Switches
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.support import hardware
from carecom_core.support.files import digest_of
from carecom_core.support.loop import Run
from carecom_core.support.team import Team
from carecom_core.support.terminal import Bar

if TYPE_CHECKING:
    from carecom_core.renderers.carecom.model.diffusers_model import DiffusersModel


class DiffusersBackend(Backend[Tensor]):
    """It checks its files at once, and loads the model when that is first needed."""

    def __init__(
        self,
        base: Checkpoint,
        adapter: Path | None = None,
        recipe: Recipe = Recipe(),
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        loaded = Adapter.load(adapter, base) if adapter else None
        self.recipe, self.progress = recipe, progress
        self.switches = Switches()
        identity = {"adapter": digest_of(adapter) if adapter else None} | asdict(recipe)
        super().__init__(base, loaded, identity, hardware.pictures_at_once(hardware.best_device()))

    @cached_property
    def model(self) -> DiffusersModel:
        # diffusers takes seconds to import.
        from carecom_core.renderers.carecom.model.diffusers_model import DiffusersModel

        return DiffusersModel(self.base, self.recipe.precision)

    def load(self) -> None:
        self.model.use(self.adapter)

    def encode(self, product: Product) -> Tensor:
        encoder = self.model.encoder
        return encoder.encode(encoder.prepare(product.views))

    def sample(
        self,
        windows: Tensor,
        masks: Tensor,
        features: list[Tensor],
        seeds: list[int],
        adapter: Adapter | None,
    ) -> list[Array]:
        self.model.use(adapter or self.adapter)
        drawn = self.model.draw(
            windows,
            masks,
            Tokens.of(torch.stack(features)),
            seeds,
            self.recipe,
            self.switches,
            on_step=lambda done, _: self.progress(done, self.recipe.steps),
        )
        return to_arrays(drawn)

    def finetune(self, product: Product, out: Path, settings: Settings) -> None:
        from carecom_core.renderers.carecom.training.finetune import finetune

        alone = Run(Team(hardware.best_device()), Bar(f"finetuning {out.stem}"))
        finetune(self.base, product, out, settings, self.adapter, alone)
