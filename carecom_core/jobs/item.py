"""One picture of a job."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from carecom_core.imaging.box import Box
from carecom_core.products.folders import product_name

OWN_FOLDER = "_carecom"
"""Under the output folder: records, thumbnails, layers and trained adapters."""
REVIEW_SHEET = "review.html"


@dataclass(frozen=True)
class Item:
    product: Path
    background: Path
    seed: int = 0
    box: Box | None = None
    view: str | None = None
    adapter: Path | None = None
    variant: int = 1
    place: int = 1
    """Which of placement's boxes to take, when there is no `box`; 1 is the best."""
    remake: bool = False
    """Whether the picture now there was rejected, so that its job must not bring it back."""

    @cached_property
    def product_name(self) -> str:
        return product_name(self.product)

    @property
    def column(self) -> str:
        return self.background.stem + (f"_v{self.variant}" if self.variant > 1 else "")

    def output(self, suffix: str) -> PurePosixPath:
        """Relative to the output folder."""
        return PurePosixPath(self.product_name, f"{self.column}.{suffix}")
