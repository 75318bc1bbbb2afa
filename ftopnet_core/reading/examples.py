"""Crops of labelled pictures as DINOv2 sees them, computed once and kept on disk."""

import math
import random
from pathlib import Path
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import interpolate

from ftopnet_core.backbone import Backbone
from ftopnet_core.data.labelled import Labelled
from ftopnet_core.reading.reader import DETAIL
from ftopnet_core.reading.sight import look
from ftopnet_core.support.weights import WeightsFormat

FORMAT = WeightsFormat("cache of a labelled picture's features", 1)
GRIDS = {(28, 21): 4, (30, 20): 4, (24, 24): 1, (21, 28): 1}
"""Columns and rows, and how often each is taken. All have about as many patches."""


class Example(NamedTuple):
    whole: Tensor
    patches: Tensor
    surfaces: Tensor
    """`DETAIL` times as fine as the patches, as is the next."""
    log_extents: Tensor
    """Of the metres that the root of the picture's area spans, which its shape does not change."""
    pitch: Tensor


def example_of(path: Path, number: int, least_crop: float, backbone: Backbone) -> Example:
    """The `number`th random crop of the `Labelled` at `path`. It is mapped from its file."""
    cache = path.with_suffix(f".{number}.safetensors")
    if not cache.exists():
        rng = random.Random(cache.name)
        FORMAT.save(cache, _cropped(Labelled.load(path), least_crop, rng, backbone)._asdict(), {})
    return Example(**load_file(cache))


@torch.no_grad()
def _cropped(labelled: Labelled, least: float, rng: random.Random, backbone: Backbone) -> Example:
    ((columns, rows),) = rng.choices(list(GRIDS), list(GRIDS.values()))
    full_height, full_width = labelled.surfaces.shape
    cell = min(full_width / columns, full_height / rows) * rng.choice([1, rng.uniform(least, 1)])
    width, height = int(cell * columns), int(cell * rows)
    x, y = rng.randint(0, full_width - width), rng.randint(0, full_height - height)
    direction = rng.choice([1, -1])

    def cut(array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array[y : y + height, x : x + width][:, ::direction].copy())

    def at_detail(array: NDArray[Any]) -> Tensor:
        size = rows * DETAIL, columns * DETAIL
        return interpolate(cut(array).float()[None, None], size, mode="nearest-exact")[0, 0]

    sight = look(backbone, cut(labelled.pixels).movedim(-1, 0) / 255, (columns, rows))
    extents = at_detail(labelled.spans) * math.sqrt(width * height) / full_height
    return Example(
        sight.whole.bfloat16(),
        sight.patches.bfloat16(),
        at_detail(labelled.surfaces).byte(),
        extents.log().half(),
        torch.tensor(labelled.pitch),
    )
