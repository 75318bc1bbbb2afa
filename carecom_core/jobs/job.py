"""A job: its items, its output folder, and the models that it may need."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from carecom_core.imaging.export import LayerFormat
from carecom_core.jobs.forms import file_names
from carecom_core.jobs.item import Item
from carecom_core.jobs.plan import Plan
from carecom_core.products.cutting.cutter import Cutter
from carecom_core.renderers.contract import Identity, Renderer
from carecom_core.support.files import digest_of
from ftopnet_core.methods import Method

if TYPE_CHECKING:
    from carecom_core.scene.placement import Placement


@dataclass(frozen=True)
class Placing:
    """How a job places what has no box."""

    load: Callable[[], Placement]
    """Called only on the job's own thread. Its models load when a picture needs them."""
    method: Method
    weights: Path | None = None
    """A folder that `load` reads in place of the shipped weights."""

    @cached_property
    def identity(self) -> Identity:
        files = sorted(self.weights.glob("*.safetensors")) if self.weights else []
        return {"method": self.method, "weights": [digest_of(path) for path in files]}


@dataclass(frozen=True)
class Job:
    plan: Plan
    out: Path
    renderer: Renderer
    placing: Placing
    format: str = "png"
    layers: LayerFormat | None = None
    permit: Callable[[Path], object] = lambda path: None
    """Refuses a file that may not be read."""
    cutter: Cutter = field(default_factory=Cutter)
    redraw: bool = False
    """Whether to draw again what an earlier edition drew."""

    def files(self, item: Item) -> list[str]:
        return file_names(item.picture, self.format, self.layers)
