"""Rendered scenes in which the right places are known: a table, and something in the way."""

import random
from dataclasses import dataclass

import torch
from torch import Tensor

from ftopnet_core.data.pairs import Pairs
from ftopnet_core.geometry import aspect_of, letterbox, rasterise, side
from ftopnet_core.support.loop import Step

TABLE_WIDTH, TABLE_DEPTH = 0.5, 0.2


@dataclass(frozen=True)
class TableScene:
    top: Tensor
    """The table top's box."""
    obstacle: Tensor
    colours: Tensor
    """Wall, table, obstacle and product."""
    aspect: float

    @classmethod
    def invent(cls, rng: random.Random) -> "TableScene":
        left, back = rng.uniform(0, 1 - TABLE_WIDTH), rng.uniform(0.3, 0.97 - TABLE_DEPTH)
        start = left + rng.choice((0, TABLE_WIDTH - 0.15))
        base = torch.tensor([[0.75, 0.75, 0.75], [0.5, 0.3, 0.1], [0.1, 0.2, 0.5], [0.7, 0.2, 0.2]])
        return cls(
            torch.tensor([left, back, left + TABLE_WIDTH, back + TABLE_DEPTH]),
            torch.tensor([start, back - 0.15, start + 0.15, back + 0.15]),
            base + torch.tensor([rng.uniform(-0.1, 0.1) for _ in range(12)]).view(4, 3),
            rng.uniform(0.5, 1.0),
        )

    def background(self, size: int) -> Tensor:
        picture = self.colours[0, :, None, None].expand(3, size, size)
        for box, colour in ((self.top, self.colours[1]), (self.obstacle, self.colours[2])):
            picture = torch.lerp(picture, colour[:, None, None], rasterise(box, size))
        return picture

    def foreground(self, size: int) -> Tensor:
        rgba = torch.cat([self.colours[3], torch.ones(1)])[:, None, None]
        return letterbox(rgba.expand(4, size, round(size * self.aspect)), size)

    def accepts(self, boxes: Tensor) -> Tensor:
        """Standing on the table, clear of the obstacle, and within 1.3x of the size for its depth."""
        x, y = (boxes[..., 0] + boxes[..., 2]) / 2, boxes[..., 3]
        on_table = (x > self.top[0]) & (x < self.top[2]) & (y > self.top[1]) & (y < self.top[3])
        clear = (x < self.obstacle[0] - 0.03) | (x > self.obstacle[2] + 0.03)
        height = side(boxes) / aspect_of(boxes).sqrt()
        return on_table & clear & ((height / _height_at(y)).log().abs() < 0.26)

    def a_right_place(self, rng: random.Random) -> Tensor:
        while True:
            x = float(self.top[0]) + rng.uniform(0.05, TABLE_WIDTH - 0.05)
            y = self.top[1] + rng.uniform(0.03, TABLE_DEPTH - 0.03)
            height = _height_at(y)
            half = height * self.aspect / 2
            box = torch.stack([x - half, y - height, x + half, y])
            if self.accepts(box):
                return box


def table_pairs(step: Step, size: int, count: int) -> Pairs:
    scenes = [TableScene.invent(step.rng) for _ in range(count)]
    return Pairs(
        torch.stack([scene.foreground(size) for scene in scenes]),
        torch.stack([scene.background(size) for scene in scenes]),
        torch.stack([scene.a_right_place(step.rng) for scene in scenes])[:, None],
        torch.ones(count, dtype=torch.bool),
    )


def _height_at(foot: Tensor) -> Tensor:
    """Perspective: the lower in the picture, the nearer and the larger."""
    return 0.06 + 0.22 * foot
