"""Pairs for FTOPNet from COCO-format data, with the scorer as the teacher.

COCO shows where objects are, not where there is room for one, so the scorer supplies the boxes.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from ftopnet_core.candidates import Constraints
from ftopnet_core.data.scene import Instance, Scene
from ftopnet_core.ftopnet.training import Pair
from ftopnet_core.geometry import letterbox, mirrored, squash
from ftopnet_core.scorer.features import Features, categories_of, cut_out, is_large
from ftopnet_core.scorer.model import Scorer, total

SHARPNESS = 2.0
CANDIDATES = 192


class TaughtPairs:
    def __init__(self, scenes: Sequence[Scene], data: Features, scorer: Scorer) -> None:
        self.scenes, self.data, self.scorer = scenes, data, scorer
        self.device = scorer.reduce.weight.device
        self.cutouts: dict[str, list[tuple[int, Instance]]] = defaultdict(list)
        for index, scene in enumerate(scenes):
            for instance in filter(is_large, scene.instances):
                self.cutouts[instance.category].append((index, instance))
        kinds = scorer.classify(data.product.to(self.device)).softmax(dim=-1)
        self.kinds = {
            name: kinds[data.product_category == label].mean(dim=0, keepdim=True)
            for label, name in enumerate(categories_of(scenes))
            if label in data.product_category
        }
        self._background = lru_cache(4096)(self._read_background)

    @torch.no_grad()
    def __call__(self, rng: random.Random, size: int) -> Pair:
        """A scene, a cut-out of a kind that belongs in it, and a box that the scorer likes."""
        index = rng.randrange(len(self.scenes))
        present = sorted({i.category for i in self.scenes[index].instances} & self.kinds.keys())
        category = rng.choice(present or list(self.kinds))
        source, instance = rng.choice(self.cutouts[category])
        cutout = cut_out(self.scenes[source], self.scenes[source].pixels(), instance)
        shapes = torch.tensor([[self.scenes[index].shape, cutout.shape[2] / cutout.shape[1]]])
        grid = Constraints().grid(shapes[0, 1] / shapes[0, 0])
        boxes = grid[rng.choices(range(len(grid)), k=CANDIDATES)]
        reading = self.scorer.read(self.data.whole[index].to(self.device, torch.float32))
        terms = self.scorer.terms(
            reading, self.kinds[category], shapes.to(self.device), boxes.to(self.device)
        )
        box = rng.choices(boxes, (SHARPNESS * total(terms)).softmax(dim=0).tolist())[0]
        picture = self._background(index, size) / 255
        if rng.random() < 0.5:
            picture, box = picture.flip(-1), mirrored(box)
        return Pair(letterbox(cutout, size), picture, box)

    def _read_background(self, index: int, size: int) -> Tensor:
        return (squash(self.scenes[index].pixels(), size) * 255).round().byte()
