"""Pairs for FTOPNet from COCO-format data, with the scorer as the teacher.

COCO shows where objects are, not where there is room for one, so the scorer supplies the boxes. It
judges random crops: a whole photograph has its subject in the middle, and would teach FTOPNet to
keep to the sides even of an empty scene.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.functional import affine_grid

from ftopnet_core.backbone import Backbone
from ftopnet_core.candidates import USUAL_SIDES
from ftopnet_core.data.pairs import Pairs
from ftopnet_core.data.scene import Scene
from ftopnet_core.geometry import letterbox, sampled, sized, squash
from ftopnet_core.scorer.features import cut_out, is_large
from ftopnet_core.scorer.hiding import BACKGROUND_SIZE
from ftopnet_core.scorer.model import PRODUCT_SIZE, Scorer, total
from ftopnet_core.support.errors import UserError
from ftopnet_core.support.loop import Step

SHARPNESS = 2.0
CANDIDATES, LABELS = 512, 8
SMALLEST_CROP = 0.35
CACHED = 4096
"""Scenes, and four times as many cut-outs, are kept decoded on the device: at most 1.5 GB."""


class TaughtPairs:
    def __init__(self, scenes: Sequence[Scene], backbone: Backbone, scorer: Scorer) -> None:
        self.scenes, self.backbone, self.scorer = scenes, backbone, scorer
        self.device = scorer.reduce.weight.device
        self.cutouts: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for index, scene in enumerate(scenes):
            for number, instance in enumerate(scene.instances):
                if is_large(instance):
                    self.cutouts[instance.category].append((index, number))
        if not self.cutouts:
            raise UserError("no annotated object has a side of 14% or more of its picture's")
        self._scene = lru_cache(CACHED)(self._read_scene)
        self._cutout = lru_cache(4 * CACHED)(self._read_cutout)

    @torch.no_grad()
    def __call__(self, step: Step, size: int, count: int) -> Pairs:
        """Crops of scenes, cut-outs of kinds that belong in them, and boxes that the scorer likes."""

        def uniform(*shape: int) -> Tensor:
            return torch.rand(count, *shape, generator=step.generator).to(self.device)

        indices = step.rng.choices(range(len(self.scenes)), k=count)
        cutouts, product_shapes = zip(
            *(self._product_for(i, step.rng) for i in indices), strict=True
        )
        products = torch.stack(cutouts) / 255
        backgrounds = _cropped(torch.stack([self._scene(i) for i in indices]) / 255, uniform(4))
        shapes = products.new_tensor([[self.scenes[i].shape for i in indices], product_shapes]).T
        boxes = _anywhere(shapes[:, 1:] / shapes[:, :1], uniform(CANDIDATES, 3))
        kind = self.scorer.kind(self.backbone(products)[0])
        reading = self.scorer.read(self.backbone(backgrounds)[1])
        belief = (SHARPNESS * total(self.scorer.terms(reading, kind, shapes, boxes))).softmax(dim=1)
        drawn = torch.searchsorted(belief.cumsum(dim=1), uniform(LABELS)).clamp(max=CANDIDATES - 1)
        return Pairs(
            squash(products, size),
            squash(backgrounds, size),
            boxes.take_along_dim(drawn[..., None], dim=1),
            torch.ones(count, dtype=torch.bool),
        )

    def _product_for(self, index: int, rng: random.Random) -> tuple[Tensor, float]:
        present = sorted({i.category for i in self.scenes[index].instances} & self.cutouts.keys())
        return self._cutout(*rng.choice(self.cutouts[rng.choice(present or list(self.cutouts))]))

    def _read_scene(self, index: int) -> Tensor:
        return self._stored(squash(self.scenes[index].pixels(), BACKGROUND_SIZE))

    def _read_cutout(self, index: int, number: int) -> tuple[Tensor, float]:
        scene = self.scenes[index]
        cutout = cut_out(scene, scene.pixels(), scene.instances[number])
        return self._stored(letterbox(cutout, PRODUCT_SIZE)), cutout.shape[2] / cutout.shape[1]

    def _stored(self, picture: Tensor) -> Tensor:
        return (picture * 255).round().to(self.device, torch.uint8)


def _cropped(pictures: Tensor, uniform: Tensor) -> Tensor:
    """Crops in proportion, half of them mirrored, from four random numbers each."""
    span = SMALLEST_CROP ** uniform[:, :1]
    scales = torch.cat([torch.where(uniform[:, 1:2] < 0.5, -span, span), span], dim=1)
    centres = (2 * uniform[:, 2:] - 1) * (1 - span)
    matrices = torch.cat([scales.diag_embed(), centres[..., None]], dim=2)
    grid = affine_grid(matrices, list(pictures.shape), align_corners=False)
    return sampled(pictures, grid)


def _anywhere(aspect: Tensor, uniform: Tensor) -> Tensor:
    """Boxes of the usual sizes, from three random numbers each."""
    least, most = USUAL_SIDES
    size = sized(least * (most / least) ** uniform[..., 0], aspect)
    corner = uniform[..., 1:] * (1 - size)
    return torch.cat([corner, corner + size], dim=-1)
