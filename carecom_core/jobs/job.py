"""A job: its items, its output folder, and the models that it may need."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from carecom_core.imaging.export import ENDINGS, LayerFormat
from carecom_core.jobs.item import OWN_FOLDER, Item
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
    """Called only when a picture needs it, and only on the job's own thread."""
    method: Method
    weights: Path | None = None
    """A folder that `load` reads in place of the shipped weights."""

    @cached_property
    def identity(self) -> Identity:
        files = sorted(self.weights.glob("*.safetensors")) if self.weights else []
        return {"method": self.method, "weights": [digest_of(path) for path in files]}


@dataclass(frozen=True)
class Job:
    items: list[Item]
    out: Path
    renderer: Renderer
    placing: Placing
    format: str = "png"
    layers: LayerFormat | None = None
    permit: Callable[[Path], object] = lambda path: None
    """Refuses a file that may not be read."""
    cutter: Cutter = field(default_factory=Cutter)

    def files(self, item: Item) -> list[str]:
        """The picture and then its layers, relative to the output folder."""
        stem = f"{OWN_FOLDER}/layers/{item.product_name}/{item.column}"
        endings = ENDINGS[self.layers] if self.layers else ()
        return [str(item.output(self.format)), *(stem + ending for ending in endings)]


@dataclass
class Report:
    made: int = 0
    done_before: int = 0
    retouched: list[str] = field(default_factory=list)
    due: list[str] = field(default_factory=list)
    """For a dry run."""
    flagged: dict[str, list[str]] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)

    def lines(self) -> list[str]:
        causes = Counter(self.failed.values())
        counts = {
            "to make": len(self.due),
            "made": self.made,
            "flagged": len(self.flagged),
            "already done": self.done_before,
            "retouched and kept": len(self.retouched),
            "failed": len(self.failed),
        }
        return [
            *(f"to make: {name}" for name in self.due),
            *(f"note: {note}" for note in sorted(self.notes)),
            *(f"kept, as it was retouched: {name}" for name in self.retouched),
            *(f"flagged: {name}: {'; '.join(why)}" for name, why in sorted(self.flagged.items())),
            *(f"failed ({count}): {cause}" for cause, count in causes.items()),
            ", ".join(f"{count} {label}" for label, count in counts.items() if count),
        ]
