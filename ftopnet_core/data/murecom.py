"""MureCom's layout: for each category, `bg/` with `bbox.txt`, and `fg1/`, `fg2/`... of views."""

from dataclasses import dataclass
from pathlib import Path

from ftopnet_core.support.errors import UserError


@dataclass(frozen=True)
class Category:
    products: list[Path]
    backgrounds: list[tuple[Path, tuple[int, int, int, int]]]
    """Each with the box that a person chose, in pixels."""


def read_murecom(folder: Path) -> list[Category]:
    categories = [
        Category(sorted(boxes.parent.parent.glob("fg*/")), _backgrounds(boxes))
        for boxes in sorted(folder.glob("*/bg/bbox.txt"))
    ]
    if not any(category.products and category.backgrounds for category in categories):
        raise UserError(f"{folder}: has no CATEGORY/bg/bbox.txt with a CATEGORY/fg1 beside it")
    return categories


def _backgrounds(boxes: Path) -> list[tuple[Path, tuple[int, int, int, int]]]:
    found = []
    for number, line in enumerate(boxes.read_text("utf-8-sig", "replace").splitlines(), start=1):
        if line.strip():
            try:
                name, *corners = line.split()[-5:]
                x1, y1, x2, y2 = (round(float(corner)) for corner in corners)
            except (ValueError, OverflowError) as error:
                raise UserError(
                    f"{boxes}: line {number} is not CATEGORY FILE X1 Y1 X2 Y2"
                ) from error
            found.append((boxes.parent / name, (x1, y1, x2, y2)))
    return found
