"""Training the miniature from nothing, in stages that each resume."""

from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from carecom_core.lab.miniature.frozen import train_autoencoder, train_encoder
from carecom_core.lab.miniature.stages import train_base, train_calibrators
from carecom_core.lab.studio.world import photograph
from carecom_core.products.product import View
from carecom_core.renderers.carecom.model.architecture import CALIBRATORS, Architecture, Stated
from carecom_core.renderers.carecom.model.checkpoint import FORMAT, save_checkpoint
from carecom_core.renderers.carecom.model.encoder import encoder_name
from carecom_core.renderers.carecom.model.naming import stored_tensors, unet_name, vae_name
from carecom_core.renderers.carecom.training.augmentation import Augmentation
from carecom_core.renderers.carecom.training.examples import Examples, Sampling
from carecom_core.renderers.carecom.training.outputs import (
    THE_MINIATURES_WORLD,
    TRAINED_ON,
    require_output,
)
from carecom_core.support.hardware import wide_range_dtype
from carecom_core.support.loop import Run

ARCHITECTURE = Architecture(
    unet_widths=(64, 128),
    unet_attention=(False, True),
    unet_blocks=1,
    context_width=96,
    vae_widths=(96, 96, 96),
    vae_blocks=1,
    feature_width=96,
    tower_layers=3,
    tower_mlp=192,
    patch=8,
    reference_size=48,
    mapper_layers=1,
    stated=Stated(resolution=64, unet_heads=4, tower_heads=4, window_context=1.5),
)
TAKES = 6
"""Photos of each of the calibrators' objects: a target and five references."""


@dataclass(frozen=True)
class Budget:
    encoder_objects: int = 6000
    base_objects: int = 16000
    """Each has one photo. The VAE and the encoder see the first of them."""
    calibrator_objects: int = 700
    vae_steps: int = 1600
    encoder_steps: int = 2500
    base_steps: int = 8500
    calibrator_steps: int = 3000


@sdpa_kernel(SDPBackend.MATH)  # With so few tokens, the fused kernel's backward pass is slower.
def remake(out: Path, work: Path, budget: Budget, run: Run) -> None:
    """Write the miniature to `out`, keeping each stage's checkpoint in `work`."""
    require_output(out, FORMAT, [THE_MINIATURES_WORLD])
    photo = cache(photograph)

    def view(subject: str, take: int) -> View:
        return photo(subject, take).view

    def stage(name: str) -> Run:
        torch.manual_seed(0)
        return replace(run, state_file=work / f"{name}.state")

    photos = [partial(photo, f"train/{n}", 0) for n in range(budget.encoder_objects)]
    autoencoder = train_autoencoder(ARCHITECTURE, photos, budget.vae_steps, stage("vae"))
    encoder = train_encoder(ARCHITECTURE, photos, budget.encoder_steps, stage("encoder"))
    tensors = stored_tensors(autoencoder.vae, partial(vae_name, ARCHITECTURE))
    frozen = encoder, autoencoder.to(wide_range_dtype(run.team.device))

    def examples(group: str, objects: int, takes: int) -> Examples:
        """With one take, the target is its own reference. With more, it never is."""
        subjects = [
            [partial(view, f"{group}/{n}", take) for take in range(takes)] for n in range(objects)
        ]
        sampling = Sampling(Augmentation(), variants=1, with_target=takes == 1)
        return Examples(subjects, sampling, ARCHITECTURE, frozen)

    alone = examples("train", budget.base_objects, takes=1)
    denoiser = train_base(alone, budget.base_steps, stage("base"))
    in_views = examples("views", budget.calibrator_objects, TAKES)
    calibrators = train_calibrators(
        denoiser, in_views, budget.calibrator_steps, stage("calibrators")
    )

    tensors |= stored_tensors(denoiser.unet, partial(unet_name, ARCHITECTURE))
    tensors |= stored_tensors(encoder, encoder_name) | calibrators.state_dict(prefix=CALIBRATORS)
    if run.team.leads:
        save_miniature(out, tensors, budget)


def save_miniature(out: Path, tensors: dict[str, torch.Tensor], budget: Budget) -> None:
    halves = {name: tensor.half() for name, tensor in tensors.items()}
    record = {"training": asdict(budget), TRAINED_ON: [THE_MINIATURES_WORLD]}
    save_checkpoint(out, halves, ARCHITECTURE.stated, "middle", **record)
