"""Backgrounds with labelled free surfaces and rulers, and products of known height."""

import csv
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from pydantic import BaseModel, TypeAdapter, ValidationError
from torch import Tensor
from torchvision.ops import masks_to_boxes

from ftopnet_core.data.scene import read_pixels
from ftopnet_core.profile import Stance
from ftopnet_core.support.errors import UserError
from ftopnet_core.support.files import require_file

CELLS = 400
TOLERANCE = 0.02
"""How far the polygons can be trusted, as a share of the picture."""
Point = tuple[float, float]


class Ruler(BaseModel, frozen=True):
    at: Point
    frame_height_cm: float


class Patch(BaseModel, frozen=True):
    kind: str
    polygon: tuple[Point, ...]
    ruler: Ruler | None = None


class Plate(BaseModel, frozen=True):
    file: str
    camera: str
    surfaces: tuple[Patch, ...]
    shape: float = 1.0
    """Its width over its height, which reading takes from the picture."""

    def rulers(self, kind: str) -> list[Ruler]:
        return [patch.ruler for patch in self.surfaces if patch.kind == kind and patch.ruler]

    def frame_height_cm(self, kind: str, point: Point) -> float | None:
        """By the nearest ruler on that kind of surface."""
        nearest = min(self.rulers(kind), key=lambda ruler: math.dist(ruler.at, point), default=None)
        return nearest.frame_height_cm if nearest else None


@dataclass(frozen=True, eq=False)
class Item:
    name: str
    cutout: Tensor
    height_cm: float
    stance: Stance

    @property
    def shape(self) -> float:
        return self.cutout.shape[2] / self.cutout.shape[1]


def read_plates(folder: Path) -> list[Plate]:
    require_file(labels := folder / "labels.json")
    try:
        plates = TypeAdapter(list[Plate]).validate_json(labels.read_bytes())
    except ValidationError as error:
        raise UserError(
            f"{labels}: is not a list of plates ({error.errors()[0]['msg']})"
        ) from error
    pictures = (read_pixels(folder / plate.file) for plate in plates)
    shapes = (picture.shape[2] / picture.shape[1] for picture in pictures)
    return [
        plate.model_copy(update={"shape": shape})
        for plate, shape in zip(plates, shapes, strict=True)
    ]


@cache
def free_area(plate: Plate, kind: str) -> Tensor:
    """(CELLS, CELLS): the union of that kind's patches, grown by `TOLERANCE`."""
    image = Image.new("1", (CELLS, CELLS))
    draw = ImageDraw.Draw(image)
    for patch in plate.surfaces:
        if patch.kind == kind:
            points = [(x * CELLS, y * CELLS) for x, y in patch.polygon]
            draw.polygon(points, fill=1)
            draw.line(
                points + points[:2], fill=1, width=round(2 * TOLERANCE * CELLS), joint="curve"
            )
    return torch.from_numpy(np.array(image))


def read_items(folder: Path) -> list[Item]:
    """The products in `index.csv` that have a height, and transparency or a mask in `mattes/`."""
    require_file(index := folder / "index.csv")
    with index.open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row.get("height_cm")]
    items = []
    for row in rows:
        rgba, matte = (
            read_pixels(folder / row["file"], "RGBA"),
            folder / f"mattes/{Path(row['file']).stem}.png",
        )
        if matte.is_file():
            rgba[3:] = read_pixels(matte, "L")
        if rgba[3].min() < 0.5:
            x1, y1, x2, y2 = masks_to_boxes(rgba[3:] > 0.8)[0].int()
            stance = TypeAdapter[Stance](Stance).validate_python(row["stance"])
            items.append(
                Item(
                    row["file"], rgba[:, y1 : y2 + 1, x1 : x2 + 1], float(row["height_cm"]), stance
                )
            )
    if not items:
        raise UserError(f"{index}: lists no product with a height_cm, and transparency or a matte")
    return items
