"""What every CareCom training run minimises: equation 1, with equations 3 and 5."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from carecom_core.renderers.carecom.model.attention import Context
from carecom_core.renderers.carecom.model.calibrated_unet import CalibratedUNet
from carecom_core.renderers.carecom.model.calibration import Calibration
from carecom_core.renderers.carecom.model.schedule import TRAINING_STEPS, signal_levels
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.training.examples import Batch
from carecom_core.renderers.carecom.training.losses import calibration_losses, calibration_targets
from carecom_core.support.hardware import autocast
from carecom_core.support.loop import Step


@dataclass(frozen=True)
class Weights:
    global_: float = 1.0
    local: float = 1.0
    context_dropout: float = 0.2
    noise_emphasis: float = 1.0
    """Above 1, noisy timesteps weigh 1 + sigma squared, up to this. A model that starts from
    nothing learns layout and colour there, where the plain loss is smallest."""


@dataclass(frozen=True)
class Objective:
    denoiser: CalibratedUNet
    projection: nn.Linear
    unconditional: Tensor
    calibration: Calibration | None
    weights: Weights
    dtype: torch.dtype

    def noised(self, batch: Batch, step: Step) -> list[Tensor]:
        """The arguments of `terms`: all of a step's randomness, drawn on the CPU."""
        size = len(batch.latent)
        timesteps = torch.randint(TRAINING_STEPS, (size,), generator=step.generator)
        noise = torch.randn(batch.latent.shape, generator=step.generator)
        signal = signal_levels()[timesteps].view(-1, 1, 1, 1)
        noisy = signal.sqrt() * batch.latent + (1 - signal).sqrt() * noise
        inputs = torch.cat([noisy, batch.scene], dim=1)
        emphasis = (1 / signal).clamp(max=self.weights.noise_emphasis)
        # Examples are drawn independently, so the last rows are as good a choice to drop as any.
        kept = sum(step.rng.random() >= self.weights.context_dropout for _ in range(size))
        arguments = inputs, timesteps, noise, emphasis, batch.references[:kept], batch.truth[:kept]
        return [tensor.to(self.unconditional.device) for tensor in arguments]

    def terms(
        self,
        inputs: Tensor,
        timesteps: Tensor,
        noise: Tensor,
        emphasis: Tensor,
        references: Tensor,
        truth: Tensor,
    ) -> dict[str, Tensor]:
        tokens = Tokens.of(references)
        with autocast(inputs.device, self.dtype):
            context = Context(self.projection(tokens.joined()), self.unconditional)
            predicted = self.denoiser(inputs, timesteps, context, tokens, self.calibration)
        terms = {"denoising": (emphasis * (predicted.noise - noise).square()).mean()}
        if self.calibration and predicted.calibrated:
            losses = calibration_losses(predicted.calibrated, calibration_targets(tokens, truth))
            is_on = {
                "global": self.calibration.switches.grfc,
                "local": self.calibration.switches.lrfc,
            }
            terms |= {kind: loss for kind, loss in losses.items() if is_on[kind]}
        return terms

    def total(self, terms: dict[str, Tensor]) -> Tensor:
        weights = {"denoising": 1, "global": self.weights.global_, "local": self.weights.local}
        return torch.stack([weights[name] * term for name, term in terms.items()]).sum()
