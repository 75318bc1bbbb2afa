"""How DINOv2 is shown a background, in training and in use alike."""

from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import interpolate

from ftopnet_core.backbone import PATCH, Backbone

LAYERS = 9, 12
"""The last layer carries over best from renders to photos, and an earlier one keeps geometry."""
MOST_OBLONG = 4.0


class Sight(NamedTuple):
    whole: Tensor
    """The class token."""
    patches: Tensor
    """(rows, columns, width)"""


def grid_for(shape: float, patches: int) -> tuple[int, int]:
    """Columns and rows for a picture of this width over height."""
    shape = min(max(shape, 1 / MOST_OBLONG), MOST_OBLONG)
    return round((patches * shape) ** 0.5), round((patches / shape) ** 0.5)


def look(backbone: Backbone, picture: Tensor, grid: tuple[int, int]) -> Sight:
    size = grid[1] * PATCH, grid[0] * PATCH
    resized = interpolate(picture[None], size, mode="bicubic", antialias=True)[0]
    return Sight(*backbone.layered(resized.clamp(0, 1), LAYERS))
