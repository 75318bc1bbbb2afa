"""Whether FTOPNet learns by itself, measured on rendered scenes that it has not seen."""

import random

import torch

from ftopnet_core.ftopnet.config import Config, Losses
from ftopnet_core.ftopnet.model import FTOPNet
from ftopnet_core.ftopnet.training import Schedule, train_ftopnet
from ftopnet_core.geometry import to_boxes, to_placements
from ftopnet_core.support.loop import Run
from support.table_scenes import TableScene, table_pairs

SMALL = Config(
    size=32, embedding=64, foreground_width=32, background_width=32, background_tokens=40, depth=1
)


@torch.no_grad()
def measure_on_tables(model: FTOPNet, scenes: int = 100, draws: int = 10) -> dict[str, float]:
    """Shares of right placements, and how far placements move with z as a share of the picture."""
    rng, size = random.Random("held out"), model.config.size
    tables = [TableScene.invent(rng) for _ in range(scenes)]
    foregrounds = model.foreground(torch.stack([table.foreground(size) for table in tables]))
    backgrounds = model.background(torch.stack([table.background(size) for table in tables]))
    z = torch.rand(scenes, draws, model.config.noise, generator=torch.Generator().manual_seed(0))
    placements = model.decode(
        model.fuse(foregrounds, backgrounds), z.to(foregrounds.vector)
    ).final.cpu()

    def right(chosen: torch.Tensor) -> torch.Tensor:
        boxes = (
            to_boxes(own, torch.tensor(t.aspect)) for t, own in zip(tables, chosen, strict=True)
        )
        return torch.stack([t.accepts(b) for t, b in zip(tables, boxes, strict=True)]).float()

    blind = to_placements(
        torch.stack([TableScene.invent(rng).a_right_place(rng) for _ in range(200)])
    )
    return {
        "ftopnet": float(right(placements).mean()),
        "best blind box": float(right(blind.expand(scenes, -1, -1)).mean(dim=0).max()),
        "ftopnet shown another background": float(right(placements.roll(1, 0)).mean()),
        "spread with z": float(placements[..., :2].std(dim=1).norm(dim=-1).mean()),
    }


def learn_tables(steps: int, seed: int) -> FTOPNet:
    """A small FTOPNet trained with the paper's losses alone: no teacher and no pretrained part."""
    torch.manual_seed(seed)
    model = FTOPNet(SMALL)
    schedule = Schedule(steps, learning_rate=1e-3, seed=seed, freeze_resnet=True)
    train_ftopnet(model, table_pairs, Losses(), schedule, Run())
    return model
