"""DINOv2's view of a training set, computed once."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ftopnet_core.backbone import Backbone
from ftopnet_core.data.scene import Instance, Scene
from ftopnet_core.geometry import letterbox, side, squash
from ftopnet_core.scorer.heads import WIDTH
from ftopnet_core.scorer.hiding import BACKGROUND_SIZE, GRID, subjects, view_of, visible_cells
from ftopnet_core.scorer.model import PRODUCT_SIZE
from ftopnet_core.support.errors import UserError
from ftopnet_core.support.loop import Progress

SURFACES = {"dining table", "bed", "table", "desk", "counter", "shelf", "floor"}
"""Categories that things stand on, which therefore do not count as taking up room."""
VIEWS = 4


@dataclass(frozen=True)
class Features:
    reduce_weight: Tensor
    reduce_bias: Tensor
    whole: Tensor
    """(scenes, cells, WIDTH)"""
    occupied: Tensor
    """(scenes, GRID, GRID)"""
    hidden: Tensor
    """(views, visible cells, WIDTH), of views with an object hidden."""
    hidden_cells: Tensor
    hidden_box: Tensor
    hidden_category: Tensor
    hidden_shape: Tensor
    product: Tensor
    """(cut-outs, 384): class tokens."""
    product_category: Tensor


def categories_of(scenes: Sequence[Scene]) -> list[str]:
    return sorted({instance.category for scene in scenes for instance in scene.instances})


def is_large(instance: Instance) -> bool:
    return not instance.crowd and bool(side(torch.tensor(instance.box)) > 0.14)


def cut_out(scene: Scene, picture: Tensor, instance: Instance) -> Tensor:
    rows, columns = scene.slices(instance.box)
    return torch.cat([picture, scene.mask(instance)[None]])[:, rows, columns]


@torch.no_grad()
def extract(scenes: Sequence[Scene], backbone: Backbone, progress: Progress | None) -> Features:
    rng, categories = random.Random(0), categories_of(scenes)
    reduce = _principal_components(rng.sample(scenes, min(200, len(scenes))), backbone)
    parts: dict[str, list[Tensor]] = defaultdict(list)

    def keep(**values: Tensor) -> None:
        for name, value in values.items():
            parts[name].append(value.cpu())

    def labels(instances: list[Instance]) -> Tensor:
        return torch.tensor([categories.index(instance.category) for instance in instances])

    for done, scene in enumerate(scenes, start=1):
        picture = scene.pixels()
        occupied = torch.zeros(1, *picture.shape[1:])
        for instance in scene.instances:
            if instance.category not in SURFACES:
                occupied = occupied.maximum(scene.mask(instance))
        tokens = backbone(squash(picture, BACKGROUND_SIZE)[None])[1]
        keep(whole=reduce(tokens).half(), occupied=squash(occupied, GRID).clamp(0, 1))

        if candidates := subjects(scene):
            weights = [float(side(torch.tensor(c.box))) * _share(c) for c in candidates]
            chosen = rng.choices(candidates, weights, k=min(VIEWS, len(candidates) + 1))
            views = [view_of(scene, picture, instance, rng) for instance in chosen]
            visible = torch.stack([visible_cells(box, rng) for _, box in views])
            keep(
                hidden=reduce(
                    backbone(torch.stack([view for view, _ in views]), visible)[1]
                ).half(),
                hidden_cells=visible.short(),
                hidden_box=torch.stack([box for _, box in views]),
                hidden_category=labels(chosen),
                hidden_shape=torch.full([len(views)], scene.shape),
            )
        large = [i for i in scene.instances if is_large(i) and rng.random() < _share(i)][:VIEWS]
        if large:
            crops = torch.stack(
                [letterbox(cut_out(scene, picture, i), PRODUCT_SIZE) for i in large]
            )
            keep(product=backbone(crops)[0], product_category=labels(large))
        if progress:
            progress(done, len(scenes), {})
    if "hidden" not in parts or "product" not in parts:
        raise UserError("no annotated object has a side of 14% to 50% of its picture's")
    joined = {name: torch.cat(values) for name, values in parts.items()}
    return Features(reduce.weight.cpu(), reduce.bias.cpu(), **joined)


def _share(instance: Instance) -> float:
    """People would otherwise be most of any public data set."""
    return 0.3 if instance.category == "person" else 1.0


def _principal_components(scenes: Sequence[Scene], backbone: Backbone) -> nn.Linear:
    """A projection of patch tokens, half-way to whitened."""
    tokens = torch.cat(
        [backbone(squash(scene.pixels(), BACKGROUND_SIZE)[None])[1][0] for scene in scenes]
    )
    mean = tokens.mean(dim=0)
    _, strengths, directions = torch.linalg.svd(tokens - mean, full_matrices=False)
    weight = directions[:WIDTH] / (2 * (strengths[:WIDTH, None] / len(tokens) ** 0.5 + 1e-6).sqrt())
    reduce = nn.Linear(len(mean), WIDTH)
    reduce.load_state_dict({"weight": weight, "bias": -weight @ mean}, assign=True)
    return reduce.requires_grad_(False)
