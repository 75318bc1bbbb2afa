"""The miniature's VAE and foreground encoder: the parts that CareCom takes as given."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import l1_loss

from carecom_core.imaging.tensors import to_batch
from carecom_core.lab.miniature.labels import describe, surface_map
from carecom_core.lab.miniature.muon import Muon
from carecom_core.lab.miniature.start import fresh_autoencoder
from carecom_core.lab.studio.world import PHOTO_SIZE, Photo
from carecom_core.renderers.carecom.model.architecture import Architecture
from carecom_core.renderers.carecom.model.autoencoder import Autoencoder
from carecom_core.renderers.carecom.model.encoder import ForegroundEncoder
from carecom_core.renderers.carecom.training.augmentation import Augmentation
from carecom_core.support.hardware import autocast
from carecom_core.support.loop import Figures, Optimiser, Run, Step, figures

Photos = Sequence[Callable[[], Photo]]
LATENT_NOISE = 0.05
ENCODER_RATE = 4e-3
ENCODER_BATCH = 48
STRENGTHS = (0.0, 0.7, 1.0)
"""Of the perturbations that the encoder sees."""


def train_autoencoder(
    architecture: Architecture, photos: Photos, steps: int, run: Run
) -> Autoencoder:
    """Latents are kept near unit variance once scaled, and decoded through a little noise."""
    model = fresh_autoencoder(architecture).to(run.team.device)
    optimiser = Optimiser([(model.parameters(), 4e-4)], run.team, betas=(0.9, 0.95))

    def take_step(step: Step) -> Figures:
        # Small crops teach most for their cost; whole windows then settle the normalisation layers.
        size, count = (32, 8) if step.number < 0.75 * steps else (architecture.stated.resolution, 4)
        crops = []
        for photo in step.rng.choices(photos, k=count):
            top, left = (step.rng.randint(4, PHOTO_SIZE - size - 4) for _ in range(2))
            crop = to_batch([photo().view.pixels[top : top + size, left : left + size]])
            crops.append(crop.to(run.team.device))
        pictures = torch.cat(crops)
        with autocast(run.team.device):
            latents = model.encode(pictures)
            noise = torch.randn(latents.shape, generator=step.generator).to(latents)
            error = l1_loss(model.decode(latents + LATENT_NOISE * noise), pictures)
        mean, spread = latents.mean((0, 2, 3)), latents.std((0, 2, 3))
        optimiser.descend(error + 0.01 * (mean.square() + (spread - 1).square()).mean(), step)
        return {"error": error.item()}

    run.train(take_step, steps, {"optimiser": optimiser}, {"seed": 0, "steps": steps})
    return model.requires_grad_(False)


def train_encoder(
    architecture: Architecture, photos: Photos, steps: int, run: Run
) -> ForegroundEncoder:
    """Teach it the renderer's labels, on views as they are and as references are perturbed."""
    device = run.team.device
    encoder = ForegroundEncoder(architecture).to(device)
    optimiser = Muon(encoder.parameters(), ENCODER_RATE, run.team)

    @cache
    def example(index: int, strength: float) -> tuple[Tensor, Tensor]:
        photo, perturb = photos[index](), Augmentation(strength).perturb
        views = photo.view, replace(photo.view, pixels=surface_map(photo))
        if strength:
            views = (
                perturb(views[0], random.Random(f"{index}/{strength}")),
                perturb(views[1], random.Random(f"{index}/{strength}"), recolour=False),
            )
        pixels, surface = to_batch(encoder.prepare(views))
        return pixels.half(), describe(photo, pixels, surface, architecture).half()

    def take_step(step: Step) -> Figures:
        indices = step.rng.choices(range(len(photos)), k=ENCODER_BATCH)
        drawn = [example(index, step.rng.choice(STRENGTHS)) for index in indices]
        pixels, labels = (torch.stack(part).to(device).float() for part in zip(*drawn, strict=True))
        with autocast(device):
            errors = (encoder(pixels).float() - labels).square()
        terms = {"global": errors[:, 0].mean(), "local": errors[:, 1:].mean()}
        optimiser.descend(terms["global"] + terms["local"], step)
        return figures(terms)

    run.train(take_step, steps, {"optimiser": optimiser}, {"seed": 0, "steps": steps})
    return encoder.requires_grad_(False)
