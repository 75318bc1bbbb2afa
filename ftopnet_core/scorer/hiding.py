"""Training views in which an object is hidden without a tell.

A model that sees the object learns to find objects, not room for one, and a model that sees one
hole learns to find holes. So the object's patches are dropped together with decoy regions of like
size, until every view has lost the same number.
"""

import math
import random

import torch
from torch import Tensor

from ftopnet_core.backbone import PATCH
from ftopnet_core.data.scene import Instance, Scene
from ftopnet_core.geometry import mirrored, rasterise, side, squash

GRID = 18
BACKGROUND_SIZE = GRID * PATCH
HIDDEN_CELLS = 112
MAX_ZOOM = 2.2
SIDES = (0.08, 0.5)
"""Objects outside this range of sides, as a share of the view's, are never the subject."""


def subjects(scene: Scene) -> list[Instance]:
    """The instances that some crop shows at a useful size."""
    return [
        instance
        for instance in scene.instances
        if not instance.crowd
        and SIDES[0] / 1.5 < side(torch.tensor(instance.box)) < SIDES[1]
        and rasterise(torch.tensor(instance.box), GRID).gt(0).sum() <= HIDDEN_CELLS
    ]


def view_of(
    scene: Scene, picture: Tensor, subject: Instance, rng: random.Random
) -> tuple[Tensor, Tensor]:
    """A random crop around `subject`, perhaps mirrored, and the subject's box in it."""
    box = torch.tensor(subject.box)
    extent = float((box[2:] - box[:2]).max())
    wanted = rng.uniform(0.12, 0.4)
    span = min(1.0, max(float(side(box)) / wanted, 1 / MAX_ZOOM, extent * 1.3))
    left, top = (
        rng.uniform(max(0.0, high - span), min(low, 1 - span))
        for low, high in zip(subject.box[:2], subject.box[2:], strict=True)
    )
    rows, columns = scene.slices((left, top, left + span, top + span))
    crop = picture[:, rows, columns]
    box = ((box - torch.tensor([left, top] * 2)) / span).clamp(0, 1)
    if rng.random() < 0.5:
        crop, box = crop.flip(-1), mirrored(box)
    return squash(crop, BACKGROUND_SIZE), box


def visible_cells(box: Tensor, rng: random.Random) -> Tensor:
    """Indices of the cells left after hiding `box` and decoys: always the same number."""
    size, hidden = box[2:] - box[:2], _cells_under(box)
    while len(hidden) < HIDDEN_CELLS:
        decoy = (size * math.exp(rng.uniform(-0.5, 0.5))).clamp(max=1)
        corner = torch.tensor([rng.random(), rng.random()]) * (1 - decoy)
        hidden |= _cells_under(torch.cat([corner, corner + decoy]))
    dropped = set(list(hidden)[:HIDDEN_CELLS])
    return torch.tensor([cell for cell in range(GRID * GRID) if cell not in dropped])


def _cells_under(box: Tensor) -> dict[int, None]:
    """An ordered set."""
    return dict.fromkeys(rasterise(box, GRID).flatten().gt(0.02).nonzero()[:, 0].tolist())
