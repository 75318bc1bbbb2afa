"""Our own modules, under the host's memory management."""

from functools import cache, lru_cache
from pathlib import Path

import comfy.model_management as management
import torch
from comfy.cli_args import args as launch_flags
from comfy.model_patcher import ModelPatcher
from torch import nn

from carecom_core.products.cutting.cutter import Cutter
from carecom_core.products.cutting.models import CuttingModels
from carecom_core.scene.placement import Placement
from carecom_core.support.hardware import wide_range_dtype
from ftopnet_core.methods import Method
from ftopnet_core.placer import Placer
from ftopnet_core.storage import SHIPPED

from . import folders
from .progress import Progress


def patcher_for(module: nn.Module) -> ModelPatcher:
    return ModelPatcher(module, management.get_torch_device(), management.unet_offload_device())


def load(patcher: ModelPatcher) -> None:
    """Whole: these are plain torch layers, which cannot run half offloaded."""
    management.load_models_gpu([patcher], force_full_load=True)


def hosted_cutter() -> Cutter:
    def ready() -> CuttingModels:
        load(patcher := _cutting_models())
        return patcher.model

    return Cutter(ready, Progress("cutting out"))


@cache
def _cutting_models() -> ModelPatcher:
    dtype = (
        torch.float32
        if launch_flags.force_fp32
        else wide_range_dtype(management.get_torch_device())
    )
    return patcher_for(CuttingModels(folders.models()).to(dtype))


def hosted_placement(method: Method, weights: Path | None = None) -> Placement:
    stamps = [
        path.stat().st_mtime_ns for path in sorted((weights or SHIPPED).glob("*.safetensors"))
    ]
    return _placement(method, weights or SHIPPED, tuple(stamps))


@lru_cache(maxsize=2)
def _placement(method: Method, weights: Path, _stamps: tuple[int, ...]) -> Placement:
    placer = Placer(method, weights, folders.dinov2()).reduce_precision(
        management.get_torch_device()
    )
    patcher = patcher_for(placer)
    return Placement(placer, prepare=lambda: load(patcher))
