"""Our own modules, under the host's memory management."""

from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import TypeVar

import comfy.model_management as management
import psutil
import torch
from comfy.cli_args import args as launch_flags
from comfy.model_patcher import ModelPatcher
from torch import nn

from carecom_core.products.cutting.cutter import Cutter
from carecom_core.products.cutting.models import CuttingModels
from carecom_core.scene.placement import Placement
from carecom_core.scene.shelf import Shelf
from carecom_core.support.errors import UserError
from carecom_core.support.hardware import compute_dtype, wide_range_dtype
from ftopnet_core.methods import Method
from ftopnet_core.models import CLIP, SHIPPED
from ftopnet_core.placer import Placer
from ftopnet_core.recogniser import Recogniser
from ftopnet_core.storage import load_kinds

from . import folders
from .progress import Progress

M = TypeVar("M", bound=nn.Module)
BYTES_PER_PIXEL = 32
"""A background and a composite, each with its mask, as floats."""


def patcher_for(module: nn.Module) -> ModelPatcher:
    return ModelPatcher(module, management.get_torch_device(), management.unet_offload_device())


def precision_of(asked: str) -> str:
    return "fp32" if asked == "auto" and launch_flags.force_fp32 else asked


def hosted_dtype(precision: str = "auto") -> torch.dtype:
    """For plain torch layers: fp16 only where the host would use it, and for attention too."""
    device, precision = management.get_torch_device(), precision_of(precision)
    if precision != "auto" or device.type == "cpu":
        return compute_dtype(device, precision)
    sound = management.should_use_fp16(device) and not management.force_upcast_attention_dtype()
    return torch.float16 if sound else torch.float32


def require_room_for(pixels: int, what: str) -> None:
    """A graph holds every picture of a list at once, at each node."""
    needed, free = pixels * BYTES_PER_PIXEL, psutil.virtual_memory().available
    if needed > free:
        raise UserError(
            f"{what} would need about {needed / 1e9:.0f} GB of memory in a graph, and "
            f"{free / 1e9:.0f} GB is free; use Catalogue Run, which takes them one at a time"
        )


def load(patcher: ModelPatcher) -> None:
    """Whole: these are plain torch layers, which cannot run half offloaded."""
    management.load_models_gpu([patcher], force_full_load=True)


def hosted_cutter() -> Cutter:
    return Cutter(_cutting_models(), Progress("cutting out"))


@cache
def _cutting_models() -> Callable[[], CuttingModels]:
    dtype = wide_range_dtype(management.get_torch_device(), precision_of("auto"))
    return _on_demand(lambda: CuttingModels(folders.models()).to(dtype))


def hosted_placement(method: Method, weights: Path | None = None) -> Placement:
    folder = weights or SHIPPED
    stamps = [path.stat().st_mtime_ns for path in sorted(folder.glob("*.safetensors"))]
    return _placement(method, folder, tuple(stamps))


@lru_cache(maxsize=2)
def _placement(method: Method, weights: Path, _stamps: tuple[int, ...]) -> Placement:
    def placer() -> Placer:
        return Placer(method, weights, folders.dinov2()).with_precision(hosted_dtype())

    def recogniser() -> Recogniser:
        return Recogniser(load_kinds(weights), folders.models() / CLIP.folder_name).to(
            hosted_dtype()
        )

    shelf = Shelf(method, weights, folders.dinov2())
    return Placement(_on_demand(placer), _on_demand(recogniser), shelf)


def _on_demand(build: Callable[[], M]) -> Callable[[], M]:
    """Builds it once, and has the host bring it to the device at each call."""
    patcher = cache(lambda: patcher_for(build()))

    def ready() -> M:
        load(patcher())
        return patcher().model

    return ready
