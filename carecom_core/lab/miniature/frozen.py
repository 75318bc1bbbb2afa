"""The miniature's VAE and foreground encoder: the parts that CareCom takes as given."""

from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, l1_loss, mse_loss, pixel_unshuffle

from carecom_core.imaging.tensors import to_batch
from carecom_core.lab.miniature.start import fresh_autoencoder
from carecom_core.lab.studio.world import PHOTO_SIZE, Photo
from carecom_core.products.product import View
from carecom_core.renderers.carecom.model.architecture import Architecture
from carecom_core.renderers.carecom.model.autoencoder import Autoencoder
from carecom_core.renderers.carecom.model.encoder import ForegroundEncoder
from carecom_core.support.hardware import autocast
from carecom_core.support.loop import Figures, Optimiser, Run, Step

Photos = Sequence[Callable[[], Photo]]
LATENT_NOISE = 0.05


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
        for photo in step.rng.sample(photos, count):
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
    """Stands in for CLIP's pretraining, with labels that the renderer knows.

    A local token must tell its patch's pixels, which part of the object that is, and the pose. The
    global token must tell a thumbnail and the pose.
    """
    encoder = ForegroundEncoder(architecture).to(run.team.device)
    size, patch = architecture.reference_size, architecture.patch

    @cache
    def example(index: int) -> tuple[Tensor, Tensor, Tensor]:
        photo = photos[index]()
        places = View(photo.surface, photo.view.matte, photo.view.bounds, transparent=False)
        pixels, surface = to_batch(encoder.prepare([photo.view, places]))
        pose = torch.tensor([photo.pose[0] / 75, photo.pose[1] / 15 - 2.3]).repeat(8) / 2
        grid = size // patch
        where = adaptive_avg_pool2d(surface, grid).flatten(1).repeat(16, 1)
        patches = pixel_unshuffle(pixels, patch).flatten(1)
        local = torch.cat([patches, where, pose[:, None].expand(-1, grid * grid)]).T
        return pixels, torch.cat([adaptive_avg_pool2d(pixels, 6).flatten(), pose]), local

    heads = nn.ModuleList(
        nn.Linear(architecture.feature_width, target.shape[-1]) for target in example(0)[1:]
    ).to(run.team.device)
    optimiser = Optimiser([([*encoder.parameters(), *heads.parameters()], 2e-3)], run.team)

    def take_step(step: Step) -> Figures:
        drawn = zip(*map(example, step.rng.choices(range(len(photos)), k=32)), strict=True)
        pixels, global_, local = (torch.stack(part).to(run.team.device) for part in drawn)
        features = encoder(pixels)
        error = mse_loss(heads[0](features[:, 0]), global_) + mse_loss(
            heads[1](features[:, 1:]), local
        )
        optimiser.descend(error, step)
        return {"error": error.item()}

    run.train(take_step, steps, {"optimiser": optimiser}, {"seed": 0, "steps": steps})
    return encoder.requires_grad_(False)
