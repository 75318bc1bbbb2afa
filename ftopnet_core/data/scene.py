"""A photograph and the objects in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms.v2.functional import pil_to_tensor

from ftopnet_core.support.errors import UserError


@dataclass(frozen=True)
class Instance:
    category: str
    box: tuple[float, float, float, float]
    """x1, y1, x2, y2 as fractions of the picture."""
    segmentation: Any = None
    """COCO polygons or run lengths, where the data has them."""
    crowd: bool = False


@dataclass(frozen=True)
class Scene:
    path: Path
    size: tuple[int, int]
    instances: tuple[Instance, ...]
    licence: int | None = None
    """COCO's number for it."""

    @property
    def shape(self) -> float:
        return self.size[0] / self.size[1]

    def pixels(self) -> Tensor:
        picture = read_pixels(self.path)
        if (found := (picture.shape[2], picture.shape[1])) != self.size:
            raise UserError(f"{self.path}: has size {found}, and its annotations say {self.size}")
        return picture

    def mask(self, instance: Instance) -> Tensor:
        """(H, W), 1 on the instance; its box stands in for a missing segmentation."""
        from pycocotools import mask as coco_mask

        width, height = self.size
        if shape := instance.segmentation:
            if isinstance(shape, list):
                shape = coco_mask.merge(coco_mask.frPyObjects(shape, height, width))
            elif isinstance(shape["counts"], list):
                shape = coco_mask.frPyObjects(shape, height, width)
            return torch.from_numpy(coco_mask.decode(shape)).float()
        mask = torch.zeros(height, width)
        mask[self.slices(instance.box)] = 1
        return mask

    def slices(self, box: tuple[float, ...]) -> tuple[slice, slice]:
        """The rows and columns under a fractional box; never empty."""
        width, height = self.size
        left, top = min(int(box[0] * width), width - 1), min(int(box[1] * height), height - 1)
        return (
            slice(top, max(top + 1, round(box[3] * height))),
            slice(left, max(left + 1, round(box[2] * width))),
        )


def read_pixels(path: Path, mode: str = "RGB") -> Tensor:
    """(C, H, W) in [0, 1], as stored: data sets' labels ignore EXIF orientation."""
    try:
        with Image.open(path) as image:
            pixels: Tensor = pil_to_tensor(image.convert(mode))
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror or error}") from error
    return pixels / 255
