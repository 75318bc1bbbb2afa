"""Placement: see each product and each background once, then place any pair cheaply."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor, nn

from ftopnet_core.backbone import Backbone
from ftopnet_core.candidates import Constraints, choose
from ftopnet_core.ftopnet.encoders import profile_numbers
from ftopnet_core.ftopnet.losses import typicality
from ftopnet_core.ftopnet.model import Encoded
from ftopnet_core.geometry import coverage, letterbox, squash, to_boxes
from ftopnet_core.light import TOP_DOWN
from ftopnet_core.methods import DEFAULT_METHOD, Method
from ftopnet_core.models import SHIPPED
from ftopnet_core.profile import Doubt, Profile
from ftopnet_core.reading.reading import CELLS, Reading, read
from ftopnet_core.reading.surfaces import Surface
from ftopnet_core.reading.viewpoint import features_of
from ftopnet_core.scorer import model as scoring
from ftopnet_core.scorer.hiding import BACKGROUND_SIZE
from ftopnet_core.spots import Spots
from ftopnet_core.storage import (
    load_ftopnet,
    load_light_reader,
    load_reader,
    load_scorer,
    load_viewpoint,
    prefers_scorer,
)
from ftopnet_core.support.errors import UserError
from ftopnet_core.support.hardware import best_device, compute_dtype, one_thread

DRAWS = 256
HEAT_CELLS = 64
PROPOSAL_WEIGHT = 0.1
"""Of FTOPNet's proposals, beside the terms of `spots.TERMS`."""
SCORERS_CROWDING = 0.6
NO_PLACE = (
    "no place is left for the product: allow a smaller size or a larger region, or keep less out"
)


@dataclass(frozen=True)
class SeenProduct:
    shape: float
    """Its width over its height."""
    profile: Profile | None
    encoded: Encoded | None
    kind: Tensor | None
    """The scorer's."""


@dataclass(frozen=True)
class SeenBackground:
    shape: float
    reading: Reading | None
    encoded: Encoded | None
    scored: scoring.Reading | None


@dataclass(frozen=True)
class Places:
    boxes: Tensor
    """(N, 4), in fractions of the picture, distinct and best first."""
    scores: Tensor
    """From 0 to 1: how much of the model's belief each box accounts for."""
    doubts: list[tuple[Doubt, ...]]
    heat: Tensor
    """(64, 64), from 0 to 1: how likely the product is to cover each cell."""


class Placer(nn.Module):
    """`both` is FTOPNet's proposals, settled by the reading, or by a scorer that the user trained."""

    def __init__(
        self, method: Method = DEFAULT_METHOD, weights: Path = SHIPPED, dinov2: Path | None = None
    ) -> None:
        super().__init__()
        self.ftopnet = load_ftopnet(weights) if method in {"both", "ftopnet"} else None
        scores = method == "scorer" or (method == "both" and prefers_scorer(weights))
        self.scorer = load_scorer(weights) if scores else None
        self.settles = method in {"both", "scene"} and not scores
        config = self.ftopnet.config if self.ftopnet else None
        reads = self.settles or (config and config.background == "dinov2")
        self.reader = load_reader(weights) if reads else None
        self.light_reader = load_light_reader(weights) if reads else None
        self.viewpoint = load_viewpoint(weights) if reads else None
        self.backbone = Backbone(dinov2) if self.scorer or self.reader else None
        self.needs_profile = self.settles or bool(config and config.foreground == "profile")

    def with_precision(self, dtype: torch.dtype) -> Placer:
        """Only DINOv2 is reduced."""
        if self.backbone:
            self.backbone.to(dtype)
        return self

    def fastest(self) -> Placer:
        return self.with_precision(compute_dtype(best_device())).to(best_device())

    @one_thread()
    @torch.no_grad()
    def see_product(
        self, cutout: Tensor, shape: float | None = None, profile: Profile | None = None
    ) -> SeenProduct:
        """`cutout` is RGBA (4, H, W), cropped to the product. Give `shape` if it is a thumbnail."""
        if self.needs_profile and profile is None:
            raise ValueError("this method needs the product's profile")
        encoded = kind = None
        if self.ftopnet and self.ftopnet.config.foreground != "profile":
            encoded = self.ftopnet.foreground(letterbox(cutout, self.ftopnet.config.size)[None])
        if self.scorer and self.backbone:
            kind = self.scorer.kind(self.backbone(letterbox(cutout, scoring.PRODUCT_SIZE)[None])[0])
        return SeenProduct(shape or cutout.shape[2] / cutout.shape[1], profile, encoded, kind)

    @one_thread()
    @torch.no_grad()
    def angle_of(self, cutout: Tensor) -> float:
        """Degrees that the photo of `cutout` looks down. It needs a method with a reader."""
        assert self.viewpoint and self.backbone
        return float(self.viewpoint(features_of(self.backbone, cutout)[None]).clamp(0, 90).round())

    @torch.no_grad()
    def see_background(self, picture: Tensor, shape: float | None = None) -> SeenBackground:
        shape = shape or picture.shape[2] / picture.shape[1]
        reading = encoded = scored = None
        if self.reader and self.backbone:
            reading = read(self.backbone, self.reader, picture, shape, self.light_reader)
        if self.ftopnet:
            from_tokens = reading if self.ftopnet.config.background == "dinov2" else None
            given = from_tokens.tokens if from_tokens else squash(picture, self.ftopnet.config.size)
            encoded = self.ftopnet.background(given[None])
        if self.scorer and self.backbone:
            scored = self.scorer.read(self.backbone(squash(picture, BACKGROUND_SIZE)[None])[1])
        return SeenBackground(shape, reading, encoded, scored)

    @torch.no_grad()
    def propose(
        self, product: SeenProduct, background: SeenBackground, draws: int, seed: int
    ) -> Tensor:
        """FTOPNet's boxes, one for each draw of z; none for a method without it."""
        if not (self.ftopnet and background.encoded):
            return torch.zeros(0, 4)
        encoded = product.encoded
        if encoded is None:
            assert product.profile
            encoded = self.ftopnet.foreground(
                profile_numbers(product.profile, background.shape)[None]
            )
        z = _draws(draws, self.ftopnet.config.noise, seed)[None]
        features = self.ftopnet.fuse(encoded, background.encoded)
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
        proposals = self.propose(product, background, DRAWS, seed)
        if self.settles and background.reading and product.profile:
            return settled(background.reading, product.profile, proposals, count, constraints)
        if self.scorer or not self.needs_profile:
            constraints = constraints.or_usual()
        boxes = proposals
        if self.scorer or not self.ftopnet:
            boxes = torch.cat(
                [boxes, constraints.grid(torch.tensor(product.shape / background.shape))]
            )
        allowed = _allowed(boxes, constraints)
        boxes = boxes[allowed].clamp(0, 1)

        scored, crowding = background.scored, torch.zeros(len(boxes))
        if self.scorer and scored and product.kind is not None:
            shapes = product.kind.new_tensor([[background.shape, product.shape]])
            terms = self.scorer.terms(scored, product.kind, shapes, boxes[None].to(shapes))
            logits = scoring.total(terms)[0].cpu()
            crowding = scored.crowding(boxes[None].to(shapes))[0]
        elif self.ftopnet:
            logits = typicality(_draws(DRAWS, self.ftopnet.config.noise, seed))[allowed]
        else:
            logits = scoring.total(scoring.prior_terms(boxes))
        return _best(
            boxes, logits, count, lambda n: ("crowded",) if crowding[n] > SCORERS_CROWDING else ()
        )


def settled(
    reading: Reading, profile: Profile, proposals: Tensor, count: int, constraints: Constraints
) -> Places:
    forbidden = constraints.forbidden
    free = None if forbidden is None else 1 - squash(forbidden[None].float(), CELLS)[0]
    spots = Spots.likely(reading, _as_it_can_rest(profile, reading), constraints.sides, free)
    spots = spots.among(_allowed(spots.boxes, constraints))
    logits = spots.logits() + (PROPOSAL_WEIGHT * spots.near(proposals) if len(proposals) else 0)
    return _best(spots.boxes.clamp(0, 1), logits, count, spots.doubts)


def _as_it_can_rest(profile: Profile, reading: Reading) -> Profile:
    """On a flat lay, what would hang lies."""
    is_flat_lay = (reading.camera_pitch or 0) > TOP_DOWN
    if profile.stance == "hanging" and is_flat_lay:
        return replace(profile, stance="lying", home=Surface.TABLE)
    return profile


def _draws(count: int, width: int, seed: int) -> Tensor:
    return torch.rand(count, width, generator=torch.Generator().manual_seed(seed))


def _allowed(boxes: Tensor, constraints: Constraints) -> Tensor:
    if not (allowed := constraints.allows(boxes)).any():
        raise UserError(NO_PLACE)
    return allowed


def _best(
    boxes: Tensor, logits: Tensor, count: int, doubts: Callable[[int], tuple[Doubt, ...]]
) -> Places:
    belief = logits.softmax(dim=0)
    picks, scores = choose(boxes, belief, count)
    rows, columns = coverage(boxes, HEAT_CELLS)
    heat = (rows * belief[:, None]).T @ columns
    return Places(boxes[picks], scores, list(map(doubts, picks.tolist())), heat / heat.max())
