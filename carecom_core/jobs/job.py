"""A job: its items, its output folder, and the models that it may need."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from carecom_core.finishing.look import Look
from carecom_core.imaging.export import ENDINGS, LayerFormat
from carecom_core.jobs.item import OWN_FOLDER, Item
from carecom_core.jobs.record import digest_of
from carecom_core.renderers.contract import Exact, Renderer
from ftopnet_core.methods import Method

if TYPE_CHECKING:
    from carecom_core.scene.placement import Placement


@dataclass(frozen=True)
class Tools:
    """Models are asked for only when a picture needs them, and only on the calling thread."""

    renderer: Callable[[Path | None], Renderer]
    """For an adapter, or for none."""
    settings: dict[str, Any]
    """Whatever about the renderer decides the pixels; a change makes the pictures due again."""
    placement: Callable[[], Placement]
    placement_settings: dict[str, Any]
    generative: bool = False
    batch_size: int = 1
    """How many pictures the renderer is best given together."""
    check_adapter: Callable[[Path], object] = lambda path: None
    finetune: Callable[[Path, Path], None] | None = None
    """Trains an adapter for a product, into a file. If given, products that lack one get one."""


def exact_tools(
    look: Look, placement: Callable[[], Placement], method: Method, weights: Path | None = None
) -> Tools:
    """`weights` is a folder that `placement` loads in place of the shipped ones."""
    files = sorted(weights.glob("*.safetensors")) if weights else []
    return Tools(
        renderer=lambda _: Exact(look),
        settings={"renderer": "exact"} | asdict(look),
        placement=placement,
        placement_settings={"method": method, "weights": [digest_of(path) for path in files]},
    )


@dataclass(frozen=True)
class Job:
    items: list[Item]
    out: Path
    tools: Tools
    format: str = "png"
    layers: LayerFormat | None = None
    permit: Callable[[Path], object] = lambda path: None
    """Refuses a file that may not be read."""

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
