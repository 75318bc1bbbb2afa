"""The scorer: its heads, and how their opinions of a box are summed."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, normalize

from ftopnet_core import backbone
from ftopnet_core.geometry import box_means, offset, sampled, side
from ftopnet_core.scorer.heads import WIDTH, Occupancy, Room, Support
from ftopnet_core.scorer.hiding import GRID

PRODUCT_SIZE = 112
FEET = 16

TERMS = {
    "room": 0.4,
    "support": 0.25,
    "scale": 2.0,
    "free": 7.0,
    "company": 4.5,
    "calm": 0.7,
    "prominent": 1.7,
    "low": 3.5,
}
"""Each term's weight. These and the prior's constants were chosen on MureCom."""


@dataclass(frozen=True)
class Reading:
    """What the scorer keeps of B backgrounds."""

    features: Tensor
    """(B, GRID, GRID, WIDTH)"""
    occupied: Tensor
    """(B, GRID, GRID, 1), from 0 to 1."""
    clutter: Tensor
    """(B, GRID, GRID, 1): how unlike its neighbours each cell is."""

    def crowding(self, boxes: Tensor) -> Tensor:
        return box_means(self.occupied, boxes)[..., 0]


class Scorer(nn.Module):
    def __init__(self, categories: int) -> None:
        super().__init__()
        self.reduce = nn.Linear(backbone.WIDTH, WIDTH).requires_grad_(False)
        # A product reaches the other heads only as a blend of the training data's categories.
        self.classify = nn.Sequential(nn.Dropout(0.3), nn.Linear(backbone.WIDTH, categories))
        self.occupancy, self.support, self.room = Occupancy(), Support(categories), Room(categories)

    def kind(self, class_tokens: Tensor) -> Tensor:
        return self.classify(class_tokens).softmax(dim=-1)

    def read(self, patch_tokens: Tensor) -> Reading:
        features = self.reduce(patch_tokens).view(-1, GRID, GRID, WIDTH)
        unit = normalize(features, dim=-1).movedim(-1, 1)
        around = avg_pool2d(unit, 3, 1, 1, count_include_pad=False)
        clutter = 1 - (unit * around).sum(dim=1)
        return Reading(features, self.occupancy(features).sigmoid()[..., None], clutter[..., None])

    def terms(
        self, reading: Reading, kind: Tensor, shapes: Tensor, boxes: Tensor
    ) -> dict[str, Tensor]:
        """Each term of `TERMS`, (B, K), for `boxes` (B, K, 4); higher is better."""
        steps = (torch.arange(FEET, device=boxes.device) + 0.5) / FEET
        feet = torch.stack(torch.meshgrid(steps, steps + 0.5 / FEET, indexing="xy"), -1)
        feet = feet.view(1, -1, 2).expand(len(boxes), -1, -1)
        everything = torch.ones_like(reading.occupied[..., 0])
        maps = self.support(reading.features, everything, kind, shapes, feet).mT
        x = torch.lerp(boxes[..., :1], boxes[..., 2:3], boxes.new_tensor([1 / 6, 1 / 2, 5 / 6]))
        at = torch.stack([x, (boxes[..., 3:] - 0.5 / FEET).expand_as(x)], dim=-1) * 2 - 1
        support, scale, _ = sampled(maps.view(-1, 3, FEET, FEET), at).unbind(1)
        return prior_terms(boxes) | {
            "room": self.room(reading.features, kind, shapes, boxes),
            "support": support.mean(dim=-1),
            "scale": -((side(boxes).log() - scale[..., 1]) ** 2),
            "free": -(reading.crowding(boxes) + 0.02).sqrt(),
            "company": reading.crowding(offset(boxes, (-0.7, 0, 0.7, 0))),
            "calm": -3 * box_means(reading.clutter, boxes)[..., 0],
        }


def prior_terms(boxes: Tensor) -> dict[str, Tensor]:
    """What can be said without the picture: a product is shown large, and in the lower part."""
    return {"prominent": -((side(boxes) / 0.36).log() ** 2), "low": -((boxes[..., 3] - 0.72) ** 2)}


def total(terms: dict[str, Tensor]) -> Tensor:
    return torch.stack([TERMS[name] * term for name, term in terms.items()]).sum(dim=0)
