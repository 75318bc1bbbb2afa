"""The reader: a small head on frozen DINOv2 patches."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu, interpolate, pixel_shuffle

from ftopnet_core import backbone
from ftopnet_core.reading.sight import LAYERS
from ftopnet_core.reading.surfaces import Surface

DETAIL = 4
"""Each patch gives this many cells a side, since a table-top is often thinner than a patch."""
WIDTH = 96
PATCH_DROPOUT, WHOLE_DROPOUT = 0.2, 0.3
WHOLE_WEIGHT = 0.3
"""What is said of the whole picture carries over to photos worst, so it learns slowly."""
USUAL_PITCH, PITCH_SPREAD = 20.0, 30.0


class Outputs(NamedTuple):
    surfaces: Tensor
    """Logits (B, len(Surface), H, W)."""
    log_extents: Tensor
    """(B, H, W)"""
    pitch: Tensor
    cue: Tensor
    """The logit of there being anything to tell the scale by."""
    hidden: Tensor
    """(B, WIDTH, rows, columns)"""


class Reader(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patch = nn.Linear(len(LAYERS) * backbone.WIDTH, WIDTH)
        self.row = nn.Linear(1, WIDTH)
        self.context = nn.Linear(2 * backbone.WIDTH, WIDTH)
        self.blocks = nn.ModuleList(_separable() for _ in range(2))
        self.surfaces = nn.Conv2d(WIDTH, len(Surface) * DETAIL**2, 1)
        self.extents = nn.Conv2d(WIDTH, 4, 1)
        self.summary = nn.Linear(2 * backbone.WIDTH, 3)
        nn.init.zeros_(self.summary.weight)

    def forward(self, whole: Tensor, patches: Tensor) -> Outputs:
        """From a batch of `Sight`s."""
        last_layer = patches[..., -backbone.WIDTH :]
        context = torch.cat([whole, last_layer.mean(dim=(1, 2))], dim=-1)
        context = dropout(context, WHOLE_DROPOUT, self.training)
        kept = dropout(torch.ones_like(patches[:, :1, :1]), PATCH_DROPOUT, self.training)
        rows = torch.linspace(-1, 1, patches.shape[1], device=patches.device)[:, None, None]
        hidden = self.patch(patches * kept) + self.row(rows)
        hidden = gelu(hidden + WHOLE_WEIGHT * self.context(context)[:, None, None]).movedim(-1, 1)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        hidden = gelu(hidden)

        level, pitch, cue = (WHOLE_WEIGHT * self.summary(context).float()).unbind(-1)
        extents = pixel_shuffle(self.extents(hidden).float(), 2)
        extents = interpolate(extents, scale_factor=DETAIL // 2, mode="bilinear")[:, 0]
        return Outputs(
            pixel_shuffle(self.surfaces(hidden), DETAIL).float(),
            extents + level[:, None, None],
            USUAL_PITCH + PITCH_SPREAD * pitch,
            cue,
            hidden,
        )


class Panel(nn.ModuleList):
    """Readers from different seeds, averaged: each alone is right on different photos."""

    def forward(self, whole: Tensor, patches: Tensor) -> Outputs:
        """`hidden` is the first reader's, since features cannot be averaged."""
        each = [reader(whole, patches) for reader in self]
        means = Outputs(*(torch.stack(parts).mean(dim=0) for parts in zip(*each, strict=True)))
        return means._replace(hidden=each[0].hidden)


def _separable() -> nn.Module:
    spatial = nn.Conv2d(WIDTH, WIDTH, 5, padding=2, groups=WIDTH, padding_mode="replicate")
    return nn.Sequential(spatial, nn.GELU(), nn.Conv2d(WIDTH, WIDTH, 1))
