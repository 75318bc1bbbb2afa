"""Boxes worth scoring, and the choice of the best few."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import adaptive_max_pool2d, pad
from torchvision.ops import box_iou

from ftopnet_core.geometry import side, sized
from ftopnet_core.support.errors import UserError

SIZES, POSITIONS = 7, 13
CONTENDERS = 600
SAME_PLACE, SAME_SIZE, DISTINCT = 0.3, 0.4, 0.3
"""An IoU above which two boxes agree; a log ratio of sides within which they do; and the IoU
above which they are too alike for both to be offered."""
MASK_CELLS = 1024
USUAL_SIDES = 0.15, 0.48
"""For the methods that know nothing of true sizes."""


@dataclass(frozen=True)
class Constraints:
    sides: tuple[float, float] | None = None
    """The least and the greatest root of the box's area, over the root of the picture's."""
    forbidden: Tensor | None = None
    """(H, W), true wherever no part of a box may be."""

    def __post_init__(self) -> None:
        if self.sides and not 0 < self.sides[0] <= self.sides[1] <= 1:
            raise UserError(f"the size range {self.sides} must rise, from above 0 to at most 1")

    def or_usual(self) -> "Constraints":
        return replace(self, sides=self.sides or USUAL_SIDES)

    def grid(self, aspect: Tensor) -> Tensor:
        """Boxes of every size, over the bounds of what is allowed."""
        low, high = torch.zeros(2), torch.ones(2)
        if self.forbidden is not None and not self.forbidden.all():
            free = [(~self.forbidden.all(dim=axis)).nonzero() for axis in (0, 1)]
            extent = torch.tensor(self.forbidden.shape[::-1])
            low, high = (
                torch.cat([f[0] for f in free]) / extent,
                (torch.cat([f[-1] for f in free]) + 1) / extent,
            )
            # The mask is checked in cells, and the one on the boundary may count as forbidden.
            low, high = low + (low > 0) * 2 / MASK_CELLS, high - (high < 1) * 2 / MASK_CELLS
        least, most = self.sides or USUAL_SIDES
        sides = least * (most / least) ** torch.linspace(0, 1, SIZES)
        size = sized(sides, aspect).unique(dim=0)[:, None]
        steps = torch.linspace(0, 1, POSITIONS)
        corner = low + torch.cartesian_prod(steps, steps) * (high - low - size).clamp(min=0)
        return torch.cat([corner, corner + size], dim=-1).flatten(0, 1)

    def allows(self, boxes: Tensor) -> Tensor:
        sides, (least, most) = side(boxes), self.sides or (0, 1)
        # A product too long to reach the least size may be as large as the picture lets it.
        spans = (boxes[:, 2:] - boxes[:, :2]).amax(dim=1) > 1 - 1e-4
        inside = ((boxes > -1e-4) & (boxes < 1 + 1e-4)).all(dim=1)
        allowed = ((sides > least - 1e-4) | spans) & (sides < most + 1e-4) & inside
        if self.forbidden is None:
            return allowed
        height, width = (min(n, MASK_CELLS) for n in self.forbidden.shape)
        cells = adaptive_max_pool2d(self.forbidden[None].float(), (height, width))[0]
        sums = pad(cells.cumsum(0).cumsum(1), (1, 0, 1, 0))
        scale = torch.tensor([width, height])
        x1, y1 = (boxes[:, :2] * scale).floor().long().clamp(min=0).minimum(scale).T
        x2, y2 = (boxes[:, 2:] * scale).ceil().long().clamp(min=0).minimum(scale).T
        return allowed & (sums[y2, x2] - sums[y1, x2] - sums[y2, x1] + sums[y1, x1] == 0)


def choose(boxes: Tensor, belief: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The indices of up to `count` distinct boxes, and their scores, best first.

    `belief` sums to 1 over `boxes`. Its single highest point is often a fluke, so each pick is the
    box that agrees, in place and size, with most of the belief that earlier picks left over.
    """
    mass, rows = belief.topk(min(CONTENDERS, len(boxes)))
    boxes, sides = boxes[rows], side(boxes[rows]).log()
    overlap = box_iou(boxes, boxes)
    same_place = ((overlap - SAME_PLACE) / 0.05).sigmoid()
    same_size = ((SAME_SIZE - (sides[:, None] - sides).abs()) / 0.05).sigmoid()
    appeal = (same_size @ mass / mass.sum()) * (mass / mass[0]) ** 0.1
    picks: list[int] = []
    scores = []
    while len(picks) < count and appeal.any():
        utility = (same_place @ mass + 1e-9) * appeal
        best = int(utility.argmax())
        picks.append(best)
        scores.append(utility[best])
        mass, appeal = mass * (1 - same_place[best]), appeal * (overlap[best] < DISTINCT)
    return rows[picks], torch.stack(scores).sqrt()
