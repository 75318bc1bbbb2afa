"""Training examples, with everything that frozen models compute kept for reuse."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import size_of
from carecom_core.imaging.tensors import to_batch
from carecom_core.imaging.window import Window
from carecom_core.products.product import View
from carecom_core.renderers.carecom.model.architecture import Architecture
from carecom_core.renderers.carecom.model.autoencoder import Autoencoder
from carecom_core.renderers.carecom.model.conditioning import scene_channels
from carecom_core.renderers.carecom.model.encoder import ForegroundEncoder
from carecom_core.renderers.carecom.training.augmentation import Augmentation

Subject = Sequence[Callable[[], View]]
"""One object's views, each read when it is first needed."""

CACHE_BYTES = 400_000_000
"""For each of the three caches."""


@dataclass(frozen=True)
class Batch:
    latent: Tensor
    """(B, 4, h, w): the ground truth."""
    scene: Tensor
    """(B, 5, h, w)"""
    references: Tensor
    """(B, K, 1 + N, D): features of perturbed views."""
    truth: Tensor
    """(B, 1 + N, D): features of the ground truth's own, unperturbed, foreground."""


@dataclass(frozen=True)
class Sampling:
    augmentation: Augmentation
    variants: int
    """How many crops and perturbations of each view exist. Few make the caches hit."""
    with_target: bool
    """Whether the ground truth's own view may be among the references, as in a finetune."""
    stage: Callable[[View, random.Random], View] | None = None
    """Gives surroundings to a view that has none."""


class Examples:
    def __init__(
        self,
        subjects: Sequence[Subject],
        sampling: Sampling,
        architecture: Architecture,
        frozen: tuple[ForegroundEncoder, Autoencoder],
    ) -> None:
        self.subjects, self.sampling, self.architecture = subjects, sampling, architecture
        self.encoder, self.autoencoder = frozen
        tokens = (architecture.reference_size // architecture.patch) ** 2 + 1
        cells = (architecture.stated.resolution // architecture.downscale) ** 2
        features = lru_cache(CACHE_BYTES // (4 * tokens * architecture.feature_width))
        self.reference, self.truth = features(self._reference), features(self._truth)
        self.target = lru_cache(CACHE_BYTES // (4 * 9 * cells))(self._target)

    def draw(self, rng: random.Random, size: int, references: int) -> Batch:
        examples = [self._example(rng, references) for _ in range(size)]
        return Batch(*map(torch.stack, zip(*examples, strict=True)))

    def _example(self, rng: random.Random, count: int) -> tuple[Tensor, ...]:
        subject, variants = rng.randrange(len(self.subjects)), self.sampling.variants
        views = range(len(self.subjects[subject]))
        target = rng.choice(views)
        pool = [view for view in views if self.sampling.with_target or view != target] or [target]
        chosen = (rng.sample(pool, min(count, len(pool))) * count)[:count]
        references = [self.reference(subject, view, rng.randrange(variants)) for view in chosen]
        latent, scene = self.target(subject, target, rng.randrange(variants))
        return latent, scene, torch.stack(references), self.truth(subject, target)

    @torch.no_grad()
    def _target(self, subject: int, index: int, variant: int) -> tuple[Tensor, Tensor]:
        rng, view = random.Random(f"{subject}/{index}/{variant}"), self._view(subject, index)
        if self.sampling.stage and not view.in_a_scene:
            view = self.sampling.stage(view, rng)
        stated = self.architecture.stated
        context = max(1.1, stated.window_context * rng.uniform(0.85, 1.15))
        window = Window.around(view.bounds, size_of(view.pixels), stated.resolution, context)
        pixels, mask = to_batch([window.cut(Picture(view.pixels))]), to_batch([window.mask()])
        scene = scene_channels(pixels, mask, self.autoencoder.encode)
        return self.autoencoder.encode(pixels)[0].cpu(), scene[0].cpu()

    def _reference(self, subject: int, index: int, variant: int) -> Tensor:
        rng = random.Random(f"{subject}/{index}/{variant}/reference")
        return self._features(self.sampling.augmentation.perturb(self._view(subject, index), rng))

    def _truth(self, subject: int, index: int) -> Tensor:
        return self._features(self._view(subject, index))

    def _view(self, subject: int, index: int) -> View:
        return self.subjects[subject][index]().converted(None)

    def _features(self, view: View) -> Tensor:
        return self.encoder.encode(self.encoder.prepare([view]))[0].cpu()
