"""ObjectStitch checkpoints: checked on opening, and read a part at a time."""

from __future__ import annotations

import hashlib
import pickle
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor

from carecom_core.renderers.carecom.model.architecture import (
    CALIBRATORS,
    ENCODER,
    PROJECTION,
    UNCONDITIONAL,
    UNET,
    VAE,
    Architecture,
    Shapes,
    Stated,
)
from carecom_core.renderers.carecom.model.calibration import Calibrators, Source
from carecom_core.renderers.carecom.switches import Switches
from carecom_core.support.errors import UserError, about
from carecom_core.support.files import require_file
from carecom_core.support.weights import WeightsFormat, shapes_of

FORMAT = WeightsFormat("CareCom checkpoint", 1)
_PARTS = UNET, VAE, ENCODER, PROJECTION, UNCONDITIONAL, CALIBRATORS
_SCHEDULE = "betas", "alphas_", "sqrt_", "log_one_minus_", "posterior_", "logvar"
_MAPPED_BYTES = 300_000_000
_NO_MEMORY = re.compile(r"allocate memory|not enough memory|paging file|\b1455\b", re.IGNORECASE)
"""torch reports a failed mapping only in words. 1455 is Windows' code for a small paging file."""


@dataclass(frozen=True, eq=False)
class Checkpoint:
    path: Path
    shapes: Shapes
    architecture: Architecture
    source: Source
    """Which encoder features the file's own calibrators read, if it has any."""
    switches: Switches = Switches()
    """The row of Table 3 that it was finetuned as."""

    @classmethod
    def open(cls, path: Path) -> Checkpoint:
        """Read names and shapes only. Pickled code is never run."""
        require_file(path)
        with about(path):
            shapes = shapes_of(_map(path))
            settings = _settings(path)
            architecture = Architecture.of(shapes, settings.stated)
            if unknown := [name for name in shapes if not name.startswith(_PARTS)]:
                raise UserError(f"has tensors that ObjectStitch does not, such as {unknown[0]}")
            return cls(path, shapes, architecture, settings.source, settings.training)

    def read(self, prefix: str, dtype: torch.dtype = torch.float32) -> dict[str, Tensor]:
        """Copies of the tensors under `prefix`, without it in their names."""
        names = [name for name in self.shapes if name.startswith(prefix)]
        return {
            name.removeprefix(prefix): tensor.to(dtype, copy=True)
            for name, tensor in self.stream(names)
        }

    def stream(self, names: Iterable[str]) -> Iterator[tuple[str, Tensor]]:
        """Tensors mapped from the file. It is remapped as they go by, to let go of read pages."""
        mapped, touched = _map(self.path), 0
        for name in names:
            if touched > _MAPPED_BYTES:
                mapped, touched = _map(self.path), 0
            touched += mapped[name].nbytes
            yield name, mapped[name]

    def calibrators(self) -> Calibrators | None:
        if not any(name.startswith(CALIBRATORS) for name in self.shapes):
            return None
        with about(self.path):
            return Calibrators.of(self.architecture, self.source, self.read(CALIBRATORS))

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the base for adapters; the same for its .pth, safetensors and fp16 forms."""
        digest, mapped = hashlib.sha256(), _map(self.path)
        for name in sorted(self.shapes):
            if name.startswith((UNET, ENCODER, PROJECTION)):
                digest.update(mapped[name].flatten()[:64].half().numpy().tobytes())
        return digest.hexdigest()[:16]


def save_checkpoint(
    path: Path, tensors: Mapping[str, Tensor], stated: Stated, source: Source, **record: Any
) -> None:
    FORMAT.save(path, tensors, {"stated": asdict(stated), "source": source} | record)


@dataclass(frozen=True)
class _Settings:
    stated: Stated = Stated()
    source: Source = "middle"
    training: Switches = Switches()
    """Of how it was trained, only these matter in using it."""


def _is_safetensors(path: Path) -> bool:
    return path.suffix.lower() in {".safetensors", ".sft"}


def _settings(path: Path) -> _Settings:
    if _is_safetensors(path):
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        if "kind" in metadata:
            try:
                return TypeAdapter(_Settings).validate_python(FORMAT.settings(metadata))
            except ValidationError as error:
                raise UserError(f"has damaged metadata ({error.errors()[0]['msg']})") from error
    return _Settings()


def _map(path: Path) -> dict[str, Tensor]:
    try:
        if _is_safetensors(path):
            content = load_file(path)
        else:
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError as error:
        raise UserError(
            "holds pickled objects besides tensors, and loading those could run code. "
            "Use the published ObjectStitch.pth, or a safetensors copy of the weights"
        ) from error
    except (SafetensorError, RuntimeError, OSError, EOFError, ValueError, MemoryError) as error:
        if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
            raise UserError(
                f"there is too little memory to map its {path.stat().st_size / 1e9:.1f} GB; "
                "close other programs, or allow more swap or a larger paging file"
            ) from error
        raise UserError("is cut short or is not a checkpoint; download it again") from error
    tensors = content.get("state_dict", content) if isinstance(content, dict) else None
    if not isinstance(tensors, dict):
        raise UserError("is not a checkpoint: it holds no named tensors")
    return {
        name: tensor
        for name, tensor in tensors.items()
        if isinstance(tensor, Tensor)
        and not name.startswith(_SCHEDULE)
        and not name.endswith("position_ids")
    }
