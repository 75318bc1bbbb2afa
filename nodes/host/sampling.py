"""Denoising with the host's samplers, previews and cancelling."""

from __future__ import annotations

from dataclasses import dataclass

import comfy.sample
import comfy.samplers
import comfy.sd
import comfy.utils
import latent_preview
from comfy.model_patcher import ModelPatcher
from torch import Tensor

from carecom_core.renderers.carecom.model.schedule import ddim_timesteps
from carecom_core.renderers.carecom.recipe import Recipe

from .references import Conditioning

AUTHORS = "authors' ddim"
"""A sampler name of ours: the host's own DDIM starts and ends at slightly different scales."""
NOISELESS = {"dpmpp_2m", "euler", "heun", "ddim", AUTHORS}
"""These can draw a batch. Others may add noise at each step, from one seed for all its pictures."""


@dataclass(frozen=True)
class Sampler:
    steps: int = Recipe.steps
    cfg: float = Recipe.guidance
    sampler_name: str = Recipe.solver
    scheduler: str = "simple"

    def denoise(
        self,
        model: ModelPatcher,
        noise: Tensor,
        positive: Conditioning,
        negative: Conditioning,
        seed: int,
    ) -> Tensor:
        """The latent, in the host's unscaled form."""
        name, sigmas, rescale = self.sampler_name, None, 1.0
        if name == AUTHORS:
            # Euler on DDIM's sigmas is DDIM, once the latent has unit variance at both ends.
            levels = model.get_model_object("model_sampling").sigmas.cpu()
            name, sigmas = "euler", levels[[*ddim_timesteps(self.steps), 0]]
            if sigmas[0] < levels[-1]:  # From the very top, the host scales the start itself.
                noise = noise * (1 + sigmas[0] ** 2).sqrt() / sigmas[0]
            rescale = float((1 + sigmas[-1] ** 2).rsqrt())
        latent: Tensor = comfy.sample.sample(
            model,
            noise,
            self.steps,
            self.cfg,
            name,
            self.scheduler,
            positive,
            negative,
            0 * noise,
            sigmas=sigmas,
            callback=latent_preview.prepare_callback(model, self.steps),
            disable_pbar=not comfy.utils.PROGRESS_BAR_ENABLED,
            seed=seed,
        )
        return latent * rescale
