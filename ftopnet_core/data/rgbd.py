"""Rooms with metric depth: `index.csv`, `classes.csv`, and the files that the index names."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from ftopnet_core.data.labelled import Labelled
from ftopnet_core.reading.depth import LEVEL, normals_of
from ftopnet_core.reading.surfaces import UNKNOWN, Surface
from ftopnet_core.support.files import require_file

BY_ROLE = {
    "ground": Surface.FLOOR,
    "support": Surface.TABLE,
    "soft": Surface.SEAT,
    "ignore": UNKNOWN,
}
BY_NAME = {"wall": Surface.WALL, "cabinet": Surface.TABLE}


@dataclass(frozen=True)
class Room:
    labelled: Labelled
    depth: Tensor
    """In metres, and NaN where it is missing."""
    focal: tuple[float, float]


def read_rgbd(folder: Path, split: str) -> list[Room]:
    """Furniture is labelled whole, so its tops are found by their normals."""
    classes, rows = (_rows(folder / name) for name in ("classes.csv", "index.csv"))
    offers = np.full(256, UNKNOWN, np.uint8)
    for each in classes:
        offers[int(each["id"])] = BY_NAME.get(
            each["name"], BY_ROLE.get(each["role"], Surface.OCCUPIED)
        )
    return [_room(folder, row, offers) for row in rows if row["split"] == split and row["label"]]


def _rows(path: Path) -> list[dict[str, str]]:
    require_file(path)
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _room(folder: Path, row: dict[str, str], offers: NDArray[np.uint8]) -> Room:
    photo = Image.open(folder / row["file"]).convert("RGB")

    def enlarged(image: Image.Image) -> NDArray[Any]:
        return np.array(image.resize(photo.size, Image.Resampling.NEAREST))

    millimetres = np.array(Image.open(folder / row["depth"]), np.float32)
    depth = torch.from_numpy(np.where(millimetres > 0, millimetres / 1000, np.nan))
    focal = float(row["fx"]) / photo.width, float(row["fy"]) / photo.height
    up = torch.tensor([float(row[f"up_{axis}"]) for axis in "xyz"])
    is_level = torch.einsum("c,chw->hw", up, normals_of(depth, focal)) > LEVEL
    surfaces = offers[enlarged(Image.open(folder / row["label"]))]
    is_furniture = np.isin(surfaces, (Surface.TABLE, Surface.SEAT))
    surfaces[is_furniture & ~enlarged(Image.fromarray(is_level.numpy()))] = Surface.OCCUPIED
    spans = enlarged(Image.fromarray((depth / focal[1]).numpy()))
    return Room(
        Labelled(np.array(photo), surfaces, spans, float(row["pitch_down_deg"])), depth, focal
    )
