"""OPA in its published layout: `train_set.csv`, `test_set.csv`, `foreground/` and `background/`."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from ftopnet_core.data.pairs import Pairs
from ftopnet_core.data.scene import read_pixels
from ftopnet_core.geometry import letterbox, squash
from ftopnet_core.support.errors import UserError
from ftopnet_core.support.files import require_file
from ftopnet_core.support.loop import Step


@dataclass(frozen=True)
class Row:
    foreground: Path
    mask: Path
    background: Path
    position: tuple[float, float, float, float]
    """x, y, width and height, in pixels."""
    reasonable: bool

    def read(self) -> tuple[Tensor, Tensor, Tensor]:
        """The cut-out, the background and the box."""
        cutout = torch.cat([read_pixels(self.foreground), read_pixels(self.mask, "L")])
        background, (x, y, w, h) = read_pixels(self.background), self.position
        extent = torch.tensor([background.shape[2], background.shape[1]] * 2)
        return cutout, background, (torch.tensor([x, y, x + w, y + h]) / extent).clamp(0, 1)


@dataclass(frozen=True)
class Opa:
    rows: list[Row]
    left_out: int
    """Rows whose pictures are not in the folder."""

    def __call__(self, step: Step, size: int, count: int) -> Pairs:
        rows = step.rng.choices(self.rows, k=count)
        cutouts, backgrounds, boxes = zip(*(row.read() for row in rows), strict=True)
        return Pairs(
            torch.stack([letterbox(cutout, size) for cutout in cutouts]),
            torch.stack([squash(background, size) for background in backgrounds]),
            torch.stack(boxes)[:, None],
            torch.tensor([row.reasonable for row in rows]),
        )


def read_opa(folder: Path, split: str) -> Opa:
    table = folder / f"{split}_set.csv"
    require_file(table)
    foregrounds, backgrounds = (
        {path.stem: path for path in (folder / part).glob("*/*.jpg")}
        for part in ("foreground", "background")
    )
    rows, left_out = [], 0
    with table.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.DictReader(file)
        for entry in reader:
            try:
                x, y, w, h = map(float, json.loads(entry["position"]))
                photo, mask = (foregrounds.get(f"{kind}{entry['fg_id']}") for kind in ("", "mask_"))
                background, reasonable = backgrounds.get(entry["bg_id"]), int(entry["label"]) == 1
            except (KeyError, ValueError, TypeError) as error:
                raise UserError(
                    f"{table}: line {reader.line_num} is not an OPA row ({error!r})"
                ) from error
            if photo and mask and background:
                rows.append(Row(photo, mask, background, (x, y, w, h), reasonable))
            else:
                left_out += 1
    if not rows:
        raise UserError(f"{table}: none of its rows has its foreground, mask and background")
    return Opa(rows, left_out)
