"""One picture of a job."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from carecom_core.imaging.box import Box
from carecom_core.products.folders import product_name
from carecom_core.scene.stage import StageLight
from carecom_core.scene.touches import Touches
from carecom_core.support.files import legible

OWN_FOLDER = "_carecom"
"""Under the output folder: decisions, records, thumbnails, layers and trained adapters."""
REVIEW_SHEET = "review.html"


@dataclass(frozen=True)
class Word:
    """What a table's row says of a picture. It becomes part of the picture's `Decision`."""

    box: Box | None = None
    automatic: bool = False
    """Whether the box is handed back to placement."""
    view: str | None = None
    seed: int | None = None
    place: int | None = None
    remake: bool = False
    approve: bool = False
    shown: str | None = None
    """The drawing that the review sheet showed, if the row came from there."""
    light: StageLight | None = None


@dataclass(frozen=True)
class Item:
    product: Path
    background: Path
    seed: int = 0
    view: str | None = None
    variant: int = 1
    place: int = 1
    """Which of placement's boxes to take, when there is no `box`; 1 is the best."""
    box: Box | None = None
    adapter: Path | None = None
    """The one that the table names."""
    word: Word = Word()
    touches: Touches = Touches()
    light: StageLight = StageLight()
    reads_plate: bool = False
    """Whether the plate may be read, and so a view is chosen unless one is named."""

    @property
    def chooses_view(self) -> bool:
        return self.reads_plate and self.view is None

    @cached_property
    def product_name(self) -> str:
        return legible(product_name(self.product))

    @property
    def picture(self) -> str:
        return picture_name(self.product_name, self.background.stem, self.variant)


def picture_name(product: str, background: str, variant: int) -> str:
    """Relative to the output folder and without a suffix: every format is the same picture."""
    return legible(f"{product}/{background}" + (f"_v{variant}" if variant > 1 else ""))
