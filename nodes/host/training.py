"""Finetuning inside a node."""

import gc
from dataclasses import replace
from pathlib import Path

import comfy.model_management as management
import torch
from comfy.model_patcher import ModelPatcher

from carecom_core.products.product import Product
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.support.loop import History, Run
from carecom_core.support.team import Team

from .binding import binding_of
from .memory import precision_of
from .progress import Progress


def finetune_model(model: ModelPatcher, product: Product, out: Path, settings: Settings) -> History:
    """Train from the model's checkpoint and adapter.

    Training loads its own copy from the file: the host's tensors were made under inference mode,
    may be half offloaded, and must not change.
    """
    from carecom_core.renderers.carecom.training.finetune import (
        finetune,  # The only import of diffusers in a graph.
    )

    binding = binding_of(model)
    switches = settings.switches & binding.chosen
    settings = replace(settings, precision=precision_of(settings.precision), **vars(switches))
    management.unload_all_models()
    run = Run(Team(management.get_torch_device()), Progress("finetuning"))
    try:
        with torch.inference_mode(False):
            return finetune(binding.base, product, out, settings, binding.adapter, run)
    finally:
        gc.collect()
        management.soft_empty_cache()
