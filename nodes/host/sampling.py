"""Denoising with the host's samplers, previews and cancelling."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import comfy.sample
import comfy.samplers
import comfy.sd
import comfy.utils
import latent_preview
from comfy.model_patcher import ModelPatcher
from torch import Tensor

from carecom_core.finishing.look import Look
from carecom_core.imaging.pixels import Array
from carecom_core.imaging.tensors import stacked
from carecom_core.products.product import Product
from carecom_core.renderers.carecom.model.schedule import ddim_timesteps, starting_noise
from carecom_core.renderers.contract import Canvas, Generative
from carecom_core.support.errors import UserError

from .binding import binding_of
from .references import Conditioning, Encoded

AUTHORS = "authors' ddim"
"""A sampler name of ours: the host's own DDIM starts and ends at slightly different scales."""
NOISELESS = {"dpmpp_2m", "euler", "heun", "ddim", AUTHORS}
"""These can draw a batch. Others may add noise at each step, from one seed for all its pictures."""


@dataclass(frozen=True)
class Sampler:
    steps: int = 20
    cfg: float = 5.0
    sampler_name: str = "dpmpp_2m"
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

    def renderer(
        self,
        model: ModelPatcher,
        vae: comfy.sd.VAE,
        encode: Callable[[Product], Encoded],
        look: Look,
        *,
        fit_box: bool = True,
    ) -> Generative:
        architecture = binding_of(model).base.architecture

        def draw(canvases: Sequence[Canvas]) -> list[Array]:
            if len(canvases) > 1 and self.sampler_name not in NOISELESS:
                return [draw([canvas])[0] for canvas in canvases]
            encoded = Encoded.joined([encode(canvas.product) for canvas in canvases])
            widths = encoded.context.shape[-1], vae.downscale_ratio
            if widths != (architecture.context_width, architecture.downscale):
                raise UserError(
                    "the MODEL, the VAE and the references must come from one checkpoint"
                )
            windows, masks, seeds = stacked(canvases)
            positive, negative, empty = encoded.conditioning(vae, windows, masks)
            noise = starting_noise(empty.shape[1:], seeds)
            latent = self.denoise(model, noise, positive, negative, seeds[0])
            return list(vae.decode(latent).float().cpu().numpy())

        stated = architecture.stated
        return Generative(draw, stated.resolution, stated.window_context, look, fit_box)
