"""Tensors in, boxes out. Each picture is encoded once, however many pairs it is in."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from ftopnet_core.candidates import Constraints, choose
from ftopnet_core.ftopnet.model import Encoded
from ftopnet_core.geometry import coverage, letterbox, squash, to_boxes
from ftopnet_core.methods import DEFAULT_METHOD, Method
from ftopnet_core.scorer.backbone import Backbone
from ftopnet_core.scorer.hiding import BACKGROUND_SIZE
from ftopnet_core.scorer.model import PRODUCT_SIZE, Reading, prior_terms, total
from ftopnet_core.storage import SHIPPED, load_ftopnet, load_scorer
from ftopnet_core.support.errors import UserError
from ftopnet_core.support.hardware import best_device, compute_dtype, one_thread

DRAWS = 64
HEAT_CELLS = 64


@dataclass(frozen=True)
class SeenProduct:
    shape: float
    encoded: Encoded | None
    kind: Tensor | None


@dataclass(frozen=True)
class SeenBackground:
    shape: float
    encoded: Encoded | None
    reading: Reading | None


@dataclass(frozen=True)
class Places:
    boxes: Tensor
    """(N, 4), best first, as fractions of the picture."""
    scores: Tensor
    """From 0 to 1: how much of the model's belief each box accounts for."""
    crowding: Tensor
    """How much of each box other objects seem to fill; 0 for a method without the scorer."""
    heat: Tensor
    """(64, 64), from 0 to 1: how likely the product is to cover each cell."""


class Placer(nn.Module):
    def __init__(
        self, method: Method = DEFAULT_METHOD, weights: Path = SHIPPED, dinov2: Path | None = None
    ) -> None:
        super().__init__()
        self.ftopnet = load_ftopnet(weights) if method in {"both", "ftopnet"} else None
        self.scorer = load_scorer(weights) if method in {"both", "scorer"} else None
        self.backbone = Backbone(dinov2) if self.scorer else None

    def with_precision(self, dtype: torch.dtype) -> Placer:
        """Only DINOv2 is reduced."""
        if self.backbone:
            self.backbone.to(dtype)
        return self

    def fastest(self) -> Placer:
        return self.with_precision(compute_dtype(best_device())).to(best_device())

    @one_thread()
    @torch.no_grad()
    def see_product(self, cutout: Tensor, shape: float | None = None) -> SeenProduct:
        """`cutout` is RGBA (4, H, W), cropped to the product. Give `shape` if it is a thumbnail."""
        encoded = kind = None
        if self.ftopnet:
            encoded = self.ftopnet.foreground(letterbox(cutout, self.ftopnet.config.size)[None])
        if self.scorer and self.backbone:
            token = self.backbone(letterbox(cutout, PRODUCT_SIZE)[None])[0]
            kind = self.scorer.kind(token)
        return SeenProduct(shape or cutout.shape[2] / cutout.shape[1], encoded, kind)

    @torch.no_grad()
    def see_background(self, picture: Tensor, shape: float | None = None) -> SeenBackground:
        encoded = reading = None
        if self.ftopnet:
            encoded = self.ftopnet.background(squash(picture, self.ftopnet.config.size)[None])
        if self.scorer and self.backbone:
            tokens = self.backbone(squash(picture, BACKGROUND_SIZE)[None])[1]
            reading = self.scorer.read(tokens)
        return SeenBackground(shape or picture.shape[2] / picture.shape[1], encoded, reading)

    @torch.no_grad()
    def propose(
        self, product: SeenProduct, background: SeenBackground, draws: int, seed: int
    ) -> Tensor:
        """FTOPNet's boxes, one for each draw of z; none for a method without it."""
        if not (self.ftopnet and product.encoded and background.encoded):
            return torch.zeros(0, 4)
        generator = torch.Generator().manual_seed(seed)
        z = torch.rand(1, draws, self.ftopnet.config.noise, generator=generator)
        features = self.ftopnet.fuse(product.encoded, background.encoded)
        placements = self.ftopnet.decode(features, z.to(features.plain)).final[0].cpu()
        placements = (placements * 256).round().clamp(min=1) / 256  # The same on any thread count.
        return to_boxes(placements, torch.tensor(product.shape / background.shape))

    @one_thread()
    @torch.no_grad()
    def place(
        self,
        product: SeenProduct,
        background: SeenBackground,
        count: int = 1,
        seed: int = 0,
        constraints: Constraints = Constraints(),
    ) -> Places:
        boxes = self.propose(product, background, DRAWS, seed)
        if self.scorer or not self.ftopnet:
            boxes = torch.cat(
                [boxes, constraints.grid(torch.tensor(product.shape / background.shape))]
            )
        boxes = boxes[constraints.allows(boxes)].clamp(0, 1)
        if not len(boxes):
            raise UserError(
                "no place is left for the product: allow a smaller size or a larger region, "
                "keep less out, or use a method with the scorer"
            )
        reading = background.reading
        if self.scorer and reading and product.kind is not None:
            shapes = product.kind.new_tensor([[background.shape, product.shape]])
            terms = self.scorer.terms(reading, product.kind, shapes, boxes[None].to(shapes))
            logits = total(terms)[0].cpu()
        else:
            logits = torch.zeros(len(boxes)) if self.ftopnet else total(prior_terms(boxes))
        belief = logits.softmax(dim=0)
        best, scores = choose(boxes, belief, count)
        crowding = reading.crowding(best[None].to(reading.occupied))[0] if reading else 0 * scores
        rows, columns = coverage(boxes, HEAT_CELLS)
        heat = (rows * belief[:, None]).T @ columns
        return Places(best, scores, crowding.cpu(), heat / heat.max())
