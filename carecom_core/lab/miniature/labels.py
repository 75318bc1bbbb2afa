"""What the miniature's encoder must say of a view. The renderer's labels stand in for CLIP's training.

As with CLIP, a local token tells what its patch shows and where it lies, and the global token tells
the view as a whole. Each part is weighted, since distances and cosines between tokens weigh them all.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, one_hot, pad, pixel_unshuffle

from carecom_core.imaging.pixels import Array, to_encoded
from carecom_core.lab.studio.world import LID, PATTERNS, Photo, side_of
from carecom_core.renderers.carecom.model.architecture import Architecture

THUMBNAIL = 4
"""A token holds what it covers at this many pixels across."""
LID_HEIGHT = 0.94
"""Points above this share of the way from an object's middle to its top are on the lid."""
WAVES = (0.5, 1.0)
"""Positions and angles are also given as waves, in half turns over the range -1 to 1."""

SIDE_WEIGHT = 3.0
PATTERN_WEIGHT = 3.0
PAINT_WEIGHT = 2.0
SURFACE_WEIGHT = 2.0
POSE_WEIGHT = 3.0
SHAPE_WEIGHT = 2.0
GLOBAL_MARK = 4.0
"""Only the global token has this, so that attention can find it."""


def surface_map(photo: Photo) -> Array:
    """A picture of the object's surface coordinates, which is black only outside the object."""
    return photo.surface // 2 + 128


def describe(photo: Photo, pixels: Tensor, surface: Tensor, architecture: Architecture) -> Tensor:
    """Features (1 + N, D), given the photo and its `surface_map` as prepared references (3, S, S)."""
    grid = architecture.reference_size // architecture.patch
    local, whole = _local(photo, pixels, surface, grid), _global(photo, pixels)
    width = architecture.feature_width
    # The two kinds share the thumbnail's place, and each has the rest of its code to itself.
    thumbnail, rest = whole.tensor_split([3 * THUMBNAIL**2])
    whole = torch.cat([thumbnail, pad(rest, (width - len(whole), 0))])
    return torch.cat([whole[None], pad(local, (0, width - local.shape[1]))])


def _global(photo: Photo, pixels: Tensor) -> Tensor:
    azimuth, elevation = photo.pose
    turn, rise = torch.tensor([azimuth / 75]), torch.tensor([(elevation - 35) / 30])
    shape = SHAPE_WEIGHT * (1 if photo.is_round else -1)
    parts = (
        2 * adaptive_avg_pool2d(pixels, THUMBNAIL).flatten() - 1,
        POSE_WEIGHT * torch.cat([turn, _waves(turn), rise]),
        torch.tensor([shape, GLOBAL_MARK]),
    )
    return torch.cat(parts)


def _local(photo: Photo, pixels: Tensor, surface: Tensor, grid: int) -> Tensor:
    def by_patch(maps: Tensor) -> Tensor:
        return adaptive_avg_pool2d(maps, grid).flatten(1).T

    covered = surface.amin(dim=0) > 0.45
    x, y, z = points = (4 * surface - 3).clamp(-1, 1) * covered
    sides = torch.from_numpy(side_of(x.numpy(), z.numpy(), y.numpy() > LID_HEIGHT))
    shares = by_patch(one_hot(sides, LID + 1).permute(2, 0, 1).float() * covered)

    livery = photo.livery
    patterns = shares[:, :LID, None] * one_hot(torch.tensor(livery.patterns), len(PATTERNS[0]))
    linear = np.stack([np.append(ground, livery.ink) for ground in livery.grounds])
    paints = 2 * torch.from_numpy(to_encoded(linear)) - 1

    small = adaptive_avg_pool2d(pixels, grid * THUMBNAIL)
    along = torch.linspace(-1, 1, grid)
    parts = (
        2 * pixel_unshuffle(small, THUMBNAIL).flatten(1).T - 1,
        SIDE_WEIGHT * shares,
        PATTERN_WEIGHT * patterns.flatten(1),
        PAINT_WEIGHT * shares @ paints,
        SURFACE_WEIGHT * by_patch(points),
        _waves(torch.cartesian_prod(along, along)),
    )
    return torch.cat(parts, dim=1)


def _waves(values: Tensor) -> Tensor:
    """Fourier features, along the last axis."""
    angles = torch.cat([values * wave * math.pi for wave in WAVES], dim=-1)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)
