"""The `carecom` renderer, on either backend."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.pixels import Array
from carecom_core.imaging.window import Window
from carecom_core.renderers.carecom.adapters import adapter_for
from carecom_core.renderers.carecom.backend import Backend
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.renderers.contract import Commission, Identity
from carecom_core.renderers.windowed import Canvas, Windowed


@dataclass(frozen=True)
class CareCom(Windowed):
    backend: Backend[Any]
    finetuning: Settings | None = None
    """If given, a job's products that lack an adapter get one."""
    adapter: Adapter | None = None
    """One product's, in place of the backend's own."""

    @property
    def identity(self) -> Identity:
        base = {"base": self.backend.base.fingerprint}
        return {"renderer": "carecom"} | asdict(self.look) | base | self.backend.identity

    @property
    def batch_size(self) -> int:
        return self.backend.batch_size

    def load(self) -> None:
        self.backend.load()

    def tailoring(self, commission: Commission) -> Path | None:
        return adapter_for(commission, self.backend, self.finetuning)

    def tailored(self, file: Path) -> CareCom:
        return replace(self, adapter=Adapter.load(file, self.backend.base))

    def window(self, box: Box, picture: Size) -> Window:
        stated = self.backend.base.architecture.stated
        return Window.around(box, picture, stated.resolution, stated.window_context)

    def draw(self, canvases: Sequence[Canvas]) -> list[Array]:
        return self.backend.draw(canvases, self.adapter)
