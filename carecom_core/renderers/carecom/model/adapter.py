"""What training leaves: calibrators and, after a finetune, a LoRA."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from torch import Tensor

from carecom_core.renderers.carecom.model.architecture import CALIBRATORS, UNET
from carecom_core.renderers.carecom.model.calibration import Calibrators, Source
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.switches import Switches
from carecom_core.support.errors import UserError, about
from carecom_core.support.weights import WeightsFormat

FORMAT = WeightsFormat("CareCom adapter", 1)
LORA = "diffusion_model."
DOWN, UP = ".lora_down.weight", ".lora_up.weight"
RETIRED_BASES = {
    "45995b881d16413d": (
        ". That is the miniature of release 0.1.0. Finetune again; or get it from this repository with "
        "`git show 8ab4ee4:carecom_core/miniature/miniature.safetensors > old.safetensors`, "
        "and load that as the checkpoint"
    )
}
"""By fingerprint, what to do about an adapter whose base no longer ships."""


@dataclass(frozen=True, eq=False)
class Adapter:
    calibrators: Calibrators
    lora: Mapping[str, tuple[Tensor, Tensor]]
    """A UNet layer's name in the checkpoint, and its (down, up) pair. The change is up @ down."""
    settings: Mapping[str, Any]
    """How it was trained."""
    path: Path | None = None
    """The file that it was read from."""

    @classmethod
    def load(cls, path: Path, base: Checkpoint) -> Adapter:
        tensors, settings = FORMAT.load(path)
        with about(path):
            if settings.get("base_fingerprint") != base.fingerprint:
                raise UserError(
                    f"was trained on {settings.get('base_name')} "
                    f"({settings.get('base_fingerprint')}) and does not fit "
                    f"{base.path.name} ({base.fingerprint})"
                    + RETIRED_BASES.get(str(settings.get("base_fingerprint")), "")
                )
            if settings.get("source") not in get_args(Source):
                raise UserError("has damaged metadata: it names no encoder features")
            if not all(tensor.isfinite().all() for tensor in tensors.values()):
                raise UserError("is damaged: some of its weights are not numbers")
            weights = {
                name.removeprefix(CALIBRATORS): tensors.pop(name)
                for name in list(tensors)
                if name.startswith(CALIBRATORS)
            }
            calibrators = Calibrators.of(base.architecture, settings["source"], weights)
            return cls(calibrators, _pairs(tensors, base), settings.get("training", {}), path)

    def save(self, path: Path, base: Checkpoint, **record: Any) -> None:
        settings = {
            "base_name": base.path.name,
            "base_fingerprint": base.fingerprint,
            "source": self.calibrators.source,
            "training": self.settings,
        }
        tensors = self.calibrators.state_dict(prefix=CALIBRATORS) | self.lora_tensors()
        FORMAT.save(path, tensors, settings | record)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for _, tensor in sorted((self.calibrators.state_dict() | self.lora_tensors()).items()):
            digest.update(tensor.cpu().numpy().tobytes())
        return digest.hexdigest()[:16]

    @property
    def switches(self) -> Switches:
        """The row of Table 3 that it was trained as."""
        return Switches.among(self.settings)

    def lora_tensors(self) -> dict[str, Tensor]:
        """The LoRA under the names that ComfyUI's own loader reads."""
        return {
            LORA + layer.removeprefix(UNET) + suffix: tensor
            for layer, pair in self.lora.items()
            for suffix, tensor in zip((DOWN, UP), pair, strict=True)
        }


def calibrators_of(base: Checkpoint, adapter: Adapter | None) -> Calibrators | None:
    """An adapter's take the place of any that the base has."""
    return adapter.calibrators if adapter else base.calibrators()


def _pairs(tensors: dict[str, Tensor], base: Checkpoint) -> dict[str, tuple[Tensor, Tensor]]:
    pairs = {}
    for stem in {name.removesuffix(DOWN).removesuffix(UP) for name in tensors}:
        layer = UNET + stem.removeprefix(LORA)
        down, up = tensors.get(stem + DOWN), tensors.get(stem + UP)
        if (
            down is None
            or up is None
            or (down.ndim, up.ndim) != (2, 2)
            or up.shape[1] != len(down)
            or (len(up), down.shape[1]) != base.shapes.get(layer + ".weight")
        ):
            raise UserError(f"is damaged: {stem} is not a LoRA for a layer of this model")
        pairs[layer] = down.float(), up.float()
    return pairs
