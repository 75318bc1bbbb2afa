"""The scorer's learned parts. Features are (B, GRID, GRID, WIDTH); `kind` is (B, categories)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu

from ftopnet_core.geometry import aspect_of, box_means, offset, side

WIDTH = 128
KIND = 32
HIDDEN = 128
USUAL_LOG_SIDE = -1.3


def _readout(outputs: int) -> nn.Module:
    return nn.Sequential(nn.GELU(), nn.Linear(HIDDEN, 64), nn.GELU(), nn.Linear(64, outputs))


class Occupancy(nn.Module):
    """Which cells some object already covers, as logits."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(WIDTH, 64, 1),
            nn.GELU(),
            nn.Conv2d(64, 64, 3, padding=1, padding_mode="replicate"),
            nn.GELU(),
            nn.Conv2d(64, 1, 1),
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.layers(features.movedim(-1, 1))[:, 0]


class Support(nn.Module):
    """At a point: whether this kind of thing would stand there, and how large it would look.

    It reads smooth averages of the visible cells, which mean the same beside a hole in training as
    they do in a whole picture.
    """

    POOLS = ((0.02, 0.05, 0.035), (-0.02, 0.15, 0.04), (-0.15, 0.15, 0.12))
    """Offset down, reach across and reach down: under the foot, around it, and behind the body."""

    def __init__(self, categories: int, width: int = 48) -> None:
        super().__init__()
        self.cells = nn.Sequential(nn.Dropout(0.1), nn.Linear(WIDTH, width), nn.GELU())
        self.kind, self.gate = nn.Linear(categories, KIND), nn.Linear(KIND, HIDDEN)
        self.local = nn.Linear(len(self.POOLS) * width + 3, HIDDEN)
        self.whole = nn.Linear(width + KIND + 2, HIDDEN)
        self.readout = _readout(3)

    def forward(
        self, features: Tensor, visible: Tensor, kind: Tensor, shapes: Tensor, feet: Tensor
    ) -> Tensor:
        """(B, K, 3) at `feet` (B, K, 2): a logit, the log of the side, and its log variance.

        `shapes` is (B, 2): the picture's and the product's width over height.
        """
        cells = self.cells(features)
        cells = (
            torch.cat([cells, torch.ones_like(cells[..., :1])], -1) * visible[..., None]
        ).flatten(1, 2)
        centres = (torch.arange(visible.shape[1], device=feet.device) + 0.5) / visible.shape[1]
        x, y = feet.unbind(-1)

        def bell(at: Tensor, reach: float) -> Tensor:
            """Its heavy tails span holes."""
            return (1 + ((at[..., None] - centres) / reach) ** 2 / 3) ** -3

        def mean(sums: Tensor) -> Tensor:
            return sums[..., :-1] / (sums[..., -1:] + 1e-9)

        local = [
            mean((bell(y + down, tall)[..., None] * bell(x, wide)[..., None, :]).flatten(2) @ cells)
            for down, wide, tall in self.POOLS
        ]
        place = torch.stack([2 * y - 1, (2 * y - 1) ** 2, (2 * x - 1).abs()], dim=-1)
        kind = self.kind(kind)
        scene = dropout(mean(cells.sum(dim=1)), 0.2, self.training)
        hidden = self.local(torch.cat([*local, place], dim=-1)) * (1 + self.gate(kind))[:, None]
        outputs = self.readout(
            hidden + self.whole(torch.cat([scene, kind, shapes.log()], -1))[:, None]
        )
        return outputs + outputs.new_tensor([0, USUAL_LOG_SIDE, -2])


class Room(nn.Module):
    """Whether a box, with what is in and around it, looks like room for one more such thing."""

    def __init__(self, categories: int, width: int = 32) -> None:
        super().__init__()
        self.cells = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(WIDTH, 64), nn.GELU(), nn.Linear(64, width)
        )
        self.kind, self.gate = nn.Linear(categories, KIND), nn.Linear(KIND, width)
        self.local, self.whole = (
            nn.Linear(7 * width + 6, HIDDEN),
            nn.Linear(width + KIND + 1, HIDDEN),
        )
        self.readout = _readout(1)

    def forward(self, features: Tensor, kind: Tensor, shapes: Tensor, boxes: Tensor) -> Tensor:
        """Logits (B, K) for `boxes` (B, K, 4)."""
        kind = self.kind(kind)
        cells = gelu(self.cells(features) + self.gate(kind)[:, None, None])
        left, right = (box_means(cells, offset(boxes, (n, 0, n, 0))) for n in (-1, 1))
        strips = [
            box_means(cells, region)
            for region in (
                boxes,
                foot_strip(boxes),
                boxes + boxes.new_tensor([-2, 0, 2, 0]),
                offset(boxes, (0, 1, 0, 0)) + boxes.new_tensor([-2, 0, 2, 0.1]),
                offset(boxes, (0, 0, 0, -1)) + boxes.new_tensor([-2, -0.1, 2, 0]),
            )
        ]
        y, size = 2 * boxes[..., 3] - 1, 2 * (side(boxes).log() - USUAL_LOG_SIDE)
        across = (boxes[..., 0] + boxes[..., 2] - 1).abs()
        place = torch.stack([y, y * y, size, size * size, aspect_of(boxes).log(), across], dim=-1)
        hidden = self.local(torch.cat([*strips, left + right, (left - right).abs(), place], dim=-1))
        whole = self.whole(torch.cat([cells.mean(dim=(1, 2)), kind, shapes[:, :1].log()], dim=-1))
        return self.readout(hidden + whole[:, None])[..., 0]


def foot_strip(boxes: Tensor) -> Tensor:
    """A band along each box's bottom edge."""
    return offset(boxes, (0, 1, 0, 0)) + boxes.new_tensor([0, -0.06, 0, 0.04])
