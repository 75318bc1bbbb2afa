"""What a depth map says: which way each point faces, and the scale there."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, normalize, pad

from ftopnet_core.reading.reading import CELLS, Reading
from ftopnet_core.reading.surfaces import Surface
from ftopnet_core.support.errors import UserError

LEVEL = math.cos(math.radians(25))
"""A normal at least this near to the vertical belongs to a level surface."""
UPRIGHT = math.sin(math.radians(25))
LEVEL_SURFACES = Surface.TABLE, Surface.FLOOR, Surface.SEAT
USUAL_FOCAL = 1.3
"""Over the picture's height: a lens that sees 42 degrees from top to bottom."""
DISTRUST, LEAST_KNOWN = 0.2, 0.05


def normals_of(depth: Tensor, focal: tuple[float, float]) -> Tensor:
    """(3, H, W), facing the camera: x right, y down, z forward.

    `focal` is the focal length over the picture's width, and over its height. A plane's inverse
    depth is linear in the picture, and its slopes are the plane's normal.
    """
    height, width = depth.shape
    nearness = avg_pool2d(pad(1 / depth[None], (1, 1, 1, 1), "replicate"), 3, 1)[0]
    down, across = torch.gradient(
        nearness, spacing=(1 / (height * focal[1]), 1 / (width * focal[0]))
    )
    y = ((torch.arange(height) + 0.5) / height - 0.5)[:, None] / focal[1]
    x = ((torch.arange(width) + 0.5) / width - 0.5) / focal[0]
    return -normalize(torch.stack([across, down, nearness - across * x - down * y]), dim=0)


def up_direction(normals: Tensor, pitch: float, likely: Tensor) -> Tensor:
    """By mean shift from the `pitch` that was guessed, over the points that are `likely` level."""
    up = torch.tensor([0, -math.cos(math.radians(pitch)), -math.sin(math.radians(pitch))])
    for degrees in (40, 25, 15):
        near = torch.einsum("c,chw->hw", up, normals) > math.cos(math.radians(degrees))
        up = normalize(up + (normals.nan_to_num() * near * likely).sum(dim=(1, 2)), dim=0)
    return up


@dataclass(frozen=True)
class Depth:
    values: Tensor
    """(H, W): metres if `is_metric`, and else nearness on any scale, as depth estimators draw it."""
    is_metric: bool
    focal: tuple[float, float] | None = None
    """As for `normals_of`, if it is known."""


def with_depth(reading: Reading, given: Depth) -> Reading:
    """The depth decides what is level or upright, the pitch and the scale.

    It cannot tell a table from a bed, nor a book from the table, so the reading still does that.
    """
    focal = given.focal or (USUAL_FOCAL / reading.shape, USUAL_FOCAL)
    values = given.values.float()
    values = torch.where(
        values.isfinite() & ((values > 0) | (not given.is_metric)), values, torch.nan
    )
    values = interpolate(values[None, None], (CELLS, CELLS), mode="nearest-exact")[0, 0]
    if values.isfinite().float().mean() < LEAST_KNOWN or values[values.isfinite()].std() == 0:
        raise UserError("the depth map is empty or flat")
    depth = values if given.is_metric else _aligned(values, reading.spans * focal[1])

    normals, surfaces = normals_of(depth, focal), reading.surfaces
    up = up_direction(normals, reading.pitch, surfaces[..., list(LEVEL_SURFACES)].sum(dim=-1))
    rise = torch.einsum("c,chw->hw", up, normals)
    agreement = torch.ones_like(surfaces)
    agreement[..., list(LEVEL_SURFACES)] = _trust(rise - LEVEL)[..., None]
    agreement[..., Surface.WALL] = _trust(UPRIGHT - rise.abs())
    surfaces = surfaces * agreement
    return replace(
        reading,
        surfaces=surfaces / surfaces.sum(dim=-1, keepdim=True),
        spans=torch.where(depth.isfinite(), depth / focal[1], reading.spans),
        pitch=math.degrees(math.asin(-float(up[2]))),
        has_cue=reading.has_cue or given.is_metric,
    )


def _aligned(nearness: Tensor, guess: Tensor) -> Tensor:
    """Depth, by the line from `nearness` to the guess's inverse that matches their quartiles."""
    quartiles = torch.tensor([0.25, 0.75])
    given, wanted = nearness.nanquantile(quartiles), (1 / guess).quantile(quartiles)
    slope = wanted.diff() / given.diff().clamp(min=1e-6)
    inverse = wanted[0] + slope * (nearness - given[0])
    if (
        torch.corrcoef(torch.stack([inverse.nan_to_num().flatten(), 1 / guess.flatten()]))[0, 1]
        < -0.5
    ):
        raise UserError("the depth map seems to be white for far; invert it, so that white is near")
    return 1 / inverse.clamp(min=0.1 * float(wanted[0]))


def _trust(margin: Tensor) -> Tensor:
    """A factor on the odds, from `DISTRUST` where the depth disagrees to its inverse; 1 if unknown."""
    return DISTRUST ** -(margin / 0.1).tanh().nan_to_num()
