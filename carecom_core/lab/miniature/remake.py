"""Training the miniature from nothing, in stages that each resume."""

from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from carecom_core.lab.miniature.frozen import train_autoencoder, train_encoder
from carecom_core.lab.miniature.start import fresh_denoiser
from carecom_core.lab.studio.world import photograph
from carecom_core.products.product import View
from carecom_core.renderers.carecom.model.architecture import CALIBRATORS, Architecture, Stated
from carecom_core.renderers.carecom.model.calibration import Calibration, Calibrators
from carecom_core.renderers.carecom.model.checkpoint import FORMAT, save_checkpoint
from carecom_core.renderers.carecom.model.encoder import encoder_name
from carecom_core.renderers.carecom.model.naming import stored_tensors, unet_name, vae_name
from carecom_core.renderers.carecom.training.augmentation import Augmentation
from carecom_core.renderers.carecom.training.examples import Examples, Sampling
from carecom_core.renderers.carecom.training.objective import Objective, Weights
from carecom_core.renderers.carecom.training.outputs import (
    THE_MINIATURES_WORLD,
    TRAINED_ON,
    require_output,
)
from carecom_core.renderers.carecom.training.trainer import Plan, train
from carecom_core.support.hardware import wide_range_dtype
from carecom_core.support.loop import Run

ARCHITECTURE = Architecture(
    unet_widths=(64, 128, 128),
    unet_attention=(False, True, False),
    unet_blocks=1,
    context_width=96,
    vae_widths=(96, 96, 96),
    vae_blocks=1,
    feature_width=96,
    tower_layers=2,
    tower_mlp=192,
    patch=8,
    reference_size=32,
    mapper_layers=1,
    stated=Stated(resolution=64, unet_heads=4, tower_heads=4, window_context=1.5),
)
TAKES = 6


@dataclass(frozen=True)
class Budget:
    objects: int = 2000
    """For each of the UNet's two rounds. The second has new objects and restarts the schedule."""
    vae_steps: int = 1600
    encoder_steps: int = 2500
    first_round_steps: int = 12000
    second_round_steps: int = 9000
    calibrator_steps: int = 1500


@sdpa_kernel(SDPBackend.MATH)  # With so few tokens, the fused kernel's backward pass is slower.
def remake(out: Path, work: Path, budget: Budget, run: Run) -> None:
    """Write the miniature to `out`, keeping each stage's checkpoint in `work`."""
    require_output(out, FORMAT, [THE_MINIATURES_WORLD])
    torch.manual_seed(0)
    device, photo = run.team.device, cache(photograph)

    def takes(round_: int) -> list[list[tuple[str, int]]]:
        objects = range(round_ * budget.objects, (round_ + 1) * budget.objects)
        return [[(f"train/{index}", take) for take in range(TAKES)] for index in objects]

    def view(subject: str, take: int) -> View:
        return photo(subject, take).view

    def stage(name: str) -> Run:
        return replace(run, state_file=work / f"{name}.state")

    photos = [partial(photo, *take) for subject in takes(0) for take in subject]
    autoencoder = train_autoencoder(ARCHITECTURE, photos, budget.vae_steps, stage("vae"))
    encoder = train_encoder(ARCHITECTURE, photos, budget.encoder_steps, stage("encoder"))
    tensors = stored_tensors(autoencoder.vae, partial(vae_name, ARCHITECTURE))

    dtype = wide_range_dtype(device)
    frozen, sampling = (
        (encoder, autoencoder.to(dtype)),
        Sampling(Augmentation(0.2), 1, with_target=False),
    )
    denoiser = fresh_denoiser(ARCHITECTURE).to(device)
    weights = Weights(context_dropout=0.1, noise_emphasis=10)
    objective = Objective(
        denoiser, encoder.proj_out, encoder.learnable_vector, None, weights, dtype
    )
    base = [*denoiser.parameters(), *encoder.proj_out.parameters(), encoder.learnable_vector]
    for parameter in base:
        parameter.requires_grad_()
    for round_, steps in enumerate((budget.first_round_steps, budget.second_round_steps)):
        subjects = [[partial(view, *take) for take in subject] for subject in takes(round_)]
        examples = Examples(subjects, sampling, ARCHITECTURE, frozen)
        plan = Plan(steps, 16, (1, 5), seed=round_)
        train(objective, [(base, 6e-4)], examples, plan, stage(f"unet-{round_ + 1}"))

    for parameter in base:
        parameter.requires_grad_(False)
    calibrators = Calibrators(ARCHITECTURE).to(device)
    objective = replace(
        objective,
        calibration=Calibration(calibrators, encoder.proj_out),
        weights=replace(weights, context_dropout=0),
    )
    plan = Plan(budget.calibrator_steps, 16, (1, 5), seed=2)
    train(objective, [(calibrators.parameters(), 2e-3)], examples, plan, stage("calibrators"))

    tensors |= stored_tensors(denoiser.unet, partial(unet_name, ARCHITECTURE))
    tensors |= stored_tensors(encoder, encoder_name) | calibrators.state_dict(prefix=CALIBRATORS)
    if run.team.leads:
        halves = {name: tensor.half() for name, tensor in tensors.items()}
        record = {"training": asdict(budget), TRAINED_ON: [THE_MINIATURES_WORLD]}
        save_checkpoint(out, halves, ARCHITECTURE.stated, calibrators.source, **record)
